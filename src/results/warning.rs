//! Warnings about a measurement. Each says what to change.

use std::fmt;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::judge::FEWEST_WRITES;
use super::{NodeName, Queue, Unauditable};
use crate::base::figures::{count, counted, digits, millis, percent, seconds};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Warning {
    /// Judged: the generator could not keep up.
    GeneratorLimit { lagged: u64 },
    /// Judged: the generator stalled briefly, which did not decide the verdict.
    Hiccup { lag_max_ms: f64 },
    /// Judged: reads found no value, and there is no origin to fill it.
    Misses { share: f64 },
    /// Judged: reads found no value for keys that had been loaded or written.
    LostKeys { share: f64 },
    /// Judged: Redis lacks acknowledged writes.
    LostWrites { count: u64 },
    /// Judged: retries applied writes a second time.
    DoubledWrites { count: u64 },
    /// The audit could not check these acknowledged writes.
    Unaudited { writes: u64, why: Unauditable },
    /// Judged: the goal bounds staleness, and too few writes put that to the test.
    TooFewWrites { writes: u64 },
    /// Judged: the caches keep an answer for longer than the goal allows, though none was seen to.
    TtlAboveBound { ttl_ms: f64 },
    /// Judged: the goal bounds latency, which this phase cannot show.
    ClosedLoop { phase: String },
    /// The entry put the expiry of this group's keys off until after the trial.
    ExpiryUntested { group: String, lifetime_s: f64 },
    /// Under a CPU quota, a node served `speed` when asked for `demand`, in multiples of 1x.
    NodeDrifted { shard: u32, speed: f64, demand: f64 },
    /// Under `read_only`, only this share of the reads, or of those of the hot keys, found a value.
    FoundNothing { share: f64 },
    /// Judged: the goal bounds staleness, which this trial could not measure.
    StalenessUnknown,
    /// Judged: no request was of the kind that the goal is about.
    NothingToJudge,
    /// Judged: no request that the goal is about came after this fault.
    FaultUntested { label: String },
    /// It met its goal, but a longer phase might not have.
    NotSustained { queue: Queue },
    /// A real service answered these reads with 2xx but without the key's value, which its other
    /// answers hold. `decisive` says that the goal is missed if they were wrong.
    ValueMissing { answers: u64, decisive: bool },
    /// Judged: these nodes evicted keys.
    Evictions { keys: u64, in_preload: u64, nodes: Vec<NodeName> },
    /// At the maximum rate a limited node was not saturated, so the figure is below its limit.
    NodeNotFull,
    /// Requests timed out waiting for a connection while the nodes had time to spare.
    PoolLimit { timeouts: u64 },
    /// Unlimited lab nodes and the generator's threads outnumber the cores.
    TooFewCores { nodes: u32, threads: u32, cores: u32 },
    /// This setting's TTL is longer than the trial, so nothing expired.
    TtlOutlastsRun { setting: String },
    /// A shard changed its primary with no fault to explain it.
    UnplannedFailover { shard: u32, at_s: f64 },
    /// The server refused these commands, so hotshard could not see `what`.
    Unseen { commands: String, what: String },
    /// A fault could not be applied or undone.
    FaultFailed { label: String, reason: String },
    /// A copy of the service, from 1, ended with this exit code though no fault asked for it.
    ServiceDied { copy: u32, code: u8, at_s: f64 },
    /// The servers took no command from the service, so no limit or fault of theirs reached it.
    RedisUnused { had_faults: bool },
    /// A slice began after the others.
    LateStart { slice: u32, by_s: f64 },
    /// Keys could not be removed from the user's server; they expire by themselves.
    KeysLeft { prefix: String, reason: String },
    /// The URL leads to a proxy, which hides the nodes of a cluster.
    Proxy { address: String },
    /// A kind that a later version wrote. It is kept as it is.
    #[serde(untagged)]
    Unknown {
        kind: String,
        #[serde(flatten)]
        fields: Map<String, Value>,
    },
}

impl Warning {
    pub(super) fn is_of_same_kind(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown { kind, .. }, Self::Unknown { kind: other, .. }) => kind == other,
            (Self::Unaudited { why, .. }, Self::Unaudited { why: other, .. }) => why == other,
            _ => discriminant(self) == discriminant(other),
        }
    }

    /// In a few words, why a trial with this warning has not shown that it meets its goal.
    pub fn doubt(&self) -> Option<&'static str> {
        Some(match self {
            Self::Unaudited { .. } => "its writes could not be audited",
            Self::TooFewWrites { .. } => "too few writes to test staleness",
            Self::TtlAboveBound { .. } => "its TTL is above the bound on staleness",
            Self::StalenessUnknown => "staleness was not measured",
            Self::ClosedLoop { .. } => "a closed loop cannot test latency",
            Self::ExpiryUntested { .. } => "it ended before its keys had expired",
            Self::FoundNothing { .. } => "its reads found almost nothing",
            Self::NothingToJudge => "no request to judge",
            Self::FaultUntested { .. } => "no request met a fault",
            Self::ValueMissing { decisive: true, .. } => "some answers lacked the value",
            Self::NodeDrifted { speed, .. } if *speed > 1.0 => "its node was faster than 1x",
            Self::NodeDrifted { demand, .. } if *demand < 1.0 => "its node was slower than 1x",
            Self::ServiceDied { .. } => "a copy of the service died",
            Self::RedisUnused { had_faults: true } => "the service did not use these servers",
            Self::FaultFailed { .. } => "a fault did not go as planned",
            _ => return None,
        })
    }

    pub(super) fn is_judged(&self) -> bool {
        matches!(
            self,
            Self::GeneratorLimit { .. }
                | Self::Hiccup { .. }
                | Self::Evictions { .. }
                | Self::Misses { .. }
                | Self::LostKeys { .. }
                | Self::LostWrites { .. }
                | Self::DoubledWrites { .. }
                | Self::TooFewWrites { .. }
                | Self::TtlAboveBound { .. }
                | Self::ClosedLoop { .. }
                | Self::StalenessUnknown
                | Self::NothingToJudge
                | Self::FaultUntested { .. }
        )
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GeneratorLimit { lagged } => write!(
                f,
                "The generator could not keep up: it was late for {} requests, which is not \
                 Redis's doing. Lower the rate with --scale, or give hotshard more cores \
                 (--threads) or machines (--slice).",
                count(*lagged)
            ),
            Self::Hiccup { lag_max_ms } => write!(
                f,
                "The generator stalled for up to {}, which shows in the slowest requests but \
                 decided no verdict. Run on a quieter machine for a clean tail.",
                millis(*lag_max_ms)
            ),
            Self::Misses { share } => write!(
                f,
                "{} of requests found no value, and count as served. Raise `preload`, or add an \
                 `origin` so that a miss has its real cost.",
                percent(*share)
            ),
            Self::LostKeys { share } => write!(
                f,
                "{} of requests found no value for a key that had been loaded or written, and \
                 count as failed. It expired, was evicted or was lost with its node. If the \
                 modelled apps should refill such keys, add an `origin`. For a real service, check \
                 `keys.http`.",
                percent(*share)
            ),
            Self::LostWrites { count: lost } => write!(
                f,
                "Redis does not show {}. Look for a failover, a restart, evictions or another \
                 client. If you accept such a loss, say so in `slo.lost_writes`.",
                counted(*lost, "acknowledged write")
            ),
            Self::DoubledWrites { count: doubled } => write!(
                f,
                "Retries applied {} twice: an attempt that got no answer had run after all. Lower \
                 `apps.retry.attempts` or a real service's own retries, raise the timeout, or allow \
                 it in `slo.lost_writes`.",
                counted(*doubled, "write")
            ),
            Self::Unaudited { writes, why } => {
                let why = match why {
                    Unauditable::NoLiveCopy => {
                        "no live node had a copy of their keys. Add a replica, or end the fault \
                         with `for`"
                    }
                    Unauditable::Custom => {
                        "they are `custom` commands, and may have been lost or repeated. Use \
                         `kind: counter` or `string`, or allow that many in `slo.lost_writes`"
                    }
                    Unauditable::OtherKeys => {
                        "the service does not use hotshard's keys. Give --url and the \
                         `redis.prefix` that it uses, or allow that many in `slo.lost_writes`"
                    }
                };
                let writes = counted(*writes, "acknowledged write");
                write!(f, "The audit could not check {writes}: {why}.")
            }
            Self::TooFewWrites { writes } => write!(
                f,
                "`slo.staleness` was not put to the test: it takes {FEWEST_WRITES} writes of keys \
                 that are then read, and there were {writes}. Raise `writes`, or shorten \
                 `write_every`."
            ),
            Self::TtlAboveBound { ttl_ms } => write!(
                f,
                "The caches keep an answer for {}, which is above `slo.staleness`. Only the timing \
                 of the writes kept this trial within it. Shorten the `ttl`, or use `invalidate`.",
                millis(*ttl_ms)
            ),
            Self::ClosedLoop { phase } => write!(
                f,
                "“{phase}” has `rate: max`, which sends nothing during a stall, so its latency \
                 cannot show that the goal holds. Give it a rate, or bound only `success`."
            ),
            Self::ExpiryUntested { group, lifetime_s } => write!(
                f,
                "Keys of “{group}” live for up to {}, in Redis or a cache, so the trial ended before all had expired. \
                 Make the phases longer than that.",
                seconds(*lifetime_s)
            ),
            Self::NodeDrifted { shard, speed, .. } => write!(
                f,
                "Shard {shard} served {}x where its CPU limit should give 1x, so no gain is claimed \
                 from this trial's figures. Run on a quieter machine, or use `limits.ops`.",
                digits(*speed, 2)
            ),
            Self::FoundNothing { share } => write!(
                f,
                "Only {} of the reads, or of those of the hot keys, found a value, and a miss costs \
                 Redis almost nothing. Check `keys.pattern`, the hot keys and the URL's database.",
                percent(*share)
            ),
            Self::StalenessUnknown => f.write_str(
                "Staleness cannot be measured with `custom` keys, `read_only`, slices, or a service \
                 whose answers lack the value's `$version`, so the goal cannot be shown to hold. \
                 Remove `slo.staleness`, or run without those.",
            ),
            Self::NothingToJudge => f.write_str(
                "There was no request of the kind that `slo.of` names, so the goal was not put to \
                 the test. Change `slo.of`, or the phases.",
            ),
            Self::FaultUntested { label } => write!(
                f,
                "No request that the goal is about came after `{label}`, so that fault was not put \
                 to the test. Move it into a phase that has such requests."
            ),
            Self::NotSustained { queue } => write!(
                f,
                "The goal held, but {}. Lengthen the phases to see whether it lasts.",
                queue.reason()
            ),
            Self::ValueMissing { answers, .. } => write!(
                f,
                "{} with a status of 2xx lacked the key's value, which others hold. They may be \
                 errors or another key's. If the service fills keys from a database, add an `origin`.",
                counted(*answers, "answer")
            ),
            Self::Evictions { keys, in_preload, nodes } => {
                let (when, advice) = match *in_preload {
                    0 => (
                        String::new(),
                        "`keys.count`, `size` or `apps.pipeline`: replies that wait take memory too",
                    ),
                    early if early == *keys => {
                        (" during the preload".into(), "`keys.count`, `size` or `preload`")
                    }
                    early => (
                        format!(", {} of them during the preload", count(early)),
                        "`keys.count`, `size` or `preload`",
                    ),
                };
                write!(
                    f,
                    "Memory ran out on {}, which evicted {}{when}. Raise `maxmemory`, or lower \
                     {advice}.",
                    NodeName::list(nodes),
                    counted(*keys, "key")
                )
            }
            Self::NodeNotFull => f.write_str(
                "Flat out, the apps did not take the node to its limit, so 1x or `rate: max` is \
                 less than it can serve. Lower `redis.limits`, or raise `apps.connections`.",
            ),
            Self::PoolLimit { timeouts } => write!(
                f,
                "The connection pool was the limit, not Redis: {} requests timed out waiting for \
                 it. Raise `apps.connections` or `apps.pipeline`.",
                count(*timeouts)
            ),
            Self::TooFewCores { nodes, threads, cores } => write!(
                f,
                "Unlimited nodes ({nodes}) and generator threads ({threads}) outnumber the cores \
                 ({cores}), so spreading the load adds no capacity. Set `redis.limits.cpu`, such \
                 as 10%."
            ),
            Self::TtlOutlastsRun { setting } => write!(
                f,
                "`{setting}` is longer than the trial, so nothing expired. Shorten it, or \
                 lengthen the phases, to see what expiry costs."
            ),
            Self::UnplannedFailover { shard, at_s } => write!(
                f,
                "Shard {shard} changed its primary at {}, and no fault asked for it. If you did \
                 not cause it, read that node's log and run again.",
                seconds(*at_s)
            ),
            Self::Unseen { commands, what } => write!(
                f,
                "The server refused {commands}, so hotshard could not see {what}. If an ACL \
                 is the cause, allow the command."
            ),
            Self::FaultFailed { label, reason } => write!(
                f,
                "The fault `{label}` did not go as planned: {reason}. Change its node or its time, \
                 and run again."
            ),
            Self::ServiceDied { copy, code, at_s } => write!(
                f,
                "Copy {copy} of the service ended at {} with exit code {code}, and was not started \
                 again. Read its log in the report's folder.",
                seconds(*at_s)
            ),
            Self::RedisUnused { .. } => f.write_str(
                "These servers took no command from the service, so their limits and faults did not \
                 reach it. Have it connect to $REDIS_URL, or name its own Redis with --url.",
            ),
            Self::LateStart { slice, by_s } => write!(
                f,
                "Slice {slice} began {} late, so its load was out of step with the others. Give a \
                 later --start-at, and check the machines' clocks.",
                seconds(*by_s)
            ),
            Self::KeysLeft { prefix, reason } => write!(
                f,
                "Keys under `{prefix}` could not be removed: {reason}. Delete them, or wait for \
                 them to expire."
            ),
            Self::Proxy { address } => write!(
                f,
                "{address} is a proxy in front of a cluster. All load went through it, so it \
                 counts as one node. To see each shard's load, give the URL of a node."
            ),
            Self::Unknown { kind, fields } => write!(
                f,
                "This version of hotshard does not know the warning `{kind}` {}. Upgrade it to \
                 read that.",
                Value::from(fields.clone())
            ),
        }
    }
}
