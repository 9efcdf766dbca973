//! Why a trial is not run on these servers, or is stopped.

use crate::base::Address;
use crate::base::figures::{bytes, count, counted};
use crate::scenario::{ByteSize, limits};

/// A plan that would do harm, or cannot work here. Nothing more is sent.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "redis.prefix: {address} already has keys under {prefix:?}. Choose another prefix, or \
         leave it out to get one that is unique to the run"
    )]
    PrefixInUse { address: Address, prefix: String },
    #[error(
        "redis.prefix: without SCAN, each of {names} keys would have to be looked for, and the \
         limit is {most}. Let the user run SCAN, or leave the prefix out to get one that is unique \
         to the run"
    )]
    PrefixUnchecked { names: u64, most: u64 },
    #[error(
        "{address} does not tell its free memory, so other keys could be evicted. State what \
         hotshard may add to each node, as in `--set redis.spare_memory=500MB`. If it is an ACL that \
         refuses INFO, +info will also do"
    )]
    MemoryUnknown { address: Address },
    #[error(
        "trial {trial:?} could add {} to {address}: {} of keys, and {} of connections and their \
         buffers. {}; or lower `keys.count`, `size` or `preload` for the keys, and `apps.instances`, \
         `connections` or `pipeline` for the buffers",
        bytes(keys.0.saturating_add(buffers.0)), bytes(keys.0), bytes(buffers.0), bound.explain(*allowed)
    )]
    WouldNotFit {
        trial: String,
        address: Address,
        keys: ByteSize,
        buffers: ByteSize,
        allowed: ByteSize,
        bound: Bound,
    },
    #[error(
        "stopped, because {address} evicted {} during the trial. Give it more memory, or run a \
         smaller scenario", counted(*keys, "key")
    )]
    Evicted { address: Address, keys: u64 },
    #[error(
        "stopped, because {address} has only {} free, and other keys could be evicted. Give it more \
         memory, or run a smaller scenario", bytes(free.0)
    )]
    NearlyFull { address: Address, free: ByteSize },
    #[error(
        "stopped, because {address} closed {} to stay under its maxmemory-clients. Raise that, or \
         lower `apps.instances`, `connections` or `pipeline`", counted(*clients, "connection")
    )]
    ClientsEvicted { address: Address, clients: u64 },
    #[error(
        "stopped, because {address} has grown by more than it can spare. {}, or run a smaller \
         scenario. A replica that falls behind also makes its primary grow", bound.explain(*allowed)
    )]
    Outgrown { address: Address, allowed: ByteSize, bound: Bound },
    #[error(
        "trial {trial:?} could ask the origin for {} different keys, and a real one is given at most \
         {} rows. Lower `keys.count`, the rates or the durations", count(*rows), count(limits::ORIGIN_ROWS)
    )]
    TooManyRows { trial: String, rows: u64 },
    #[error(
        "trial {trial:?} could take {needed} of memory, and this machine has {free} free. Lower \
         `keys.count`, `size`, `preload` or `apps.instances`"
    )]
    TooLittleMemory { trial: String, needed: ByteSize, free: ByteSize },
    #[error(
        "trial {trial:?} needs {needed} file descriptors, and the limit is {limit}. Raise the hard \
         limit (ulimit -Hn), or lower `apps.instances` or `apps.connections`"
    )]
    TooFewFiles { trial: String, needed: u64, limit: u64 },
    #[error(
        "trial {trial:?} reads from replicas, and shard {shard} of your server has none. Add one, \
         or leave the trial out with --only"
    )]
    NoReplica { trial: String, shard: usize },
    #[error(
        "trial {trial:?} cannot use `detect: {detector}`: {reason}. Use another server (in the lab, \
         with --server) or detector, or leave the trial out with --only"
    )]
    Detector { trial: String, detector: &'static str, reason: String },
    #[error(
        "trial {trial:?} opens {needed} connections to {address}, which has room for {free} \
         beside its other clients. Lower `apps.instances` or `apps.connections`"
    )]
    TooManyClients { trial: String, address: Address, needed: u64, free: u64 },
    #[error(
        "your server is {is}, and `apps.client` has its defaults for another topology. Pass \
         --set {fix}"
    )]
    OtherTopology { is: &'static str, fix: &'static str },
    #[error("the fault `{fault}` cannot apply: {reason}")]
    Fault { fault: String, reason: String },
}

/// What sets the memory that may be added to a node.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    Free,
    Spare,
    Unasked,
}

impl Bound {
    fn explain(self, allowed: ByteSize) -> String {
        let allowed = bytes(allowed.0);
        match self {
            Self::Free => format!(
                "It has room for {allowed}, so other keys could be evicted. Give it more memory"
            ),
            Self::Spare => format!("`redis.spare_memory` allows {allowed}. Raise that"),
            Self::Unasked => format!(
                "It has no maxmemory, and a container's limit does not show. So beyond {allowed}, \
                 state what each node can spare in `redis.spare_memory`"
            ),
        }
    }
}
