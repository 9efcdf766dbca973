//! Whether a queue was still growing in a trial, so that its load could not have been held.
//!
//! Long timeouts or a loose goal let a short phase pass while a backlog builds.

use crate::base::units::Rate;
use crate::results::{Audience, Clause, Interval, Phase, Queue, Resource, Stats, Trial};
use crate::scenario::{Pace, RateLimit, TrialPlan};

/// Above this share of a limit, a phase cannot tell a queue that settles from one that does not.
const AT_LIMIT: f64 = 0.97;
/// Below this share in its second half, a stretch has put its overload behind it.
const EASED: f64 = 0.9;
/// A resource that is saturated in this share of a stretch's second half has stayed so.
const MOSTLY: f64 = 0.8;
/// A part of a phase, between faults, needs this many intervals to be judged.
const FEWEST_INTERVALS: usize = 5;
/// Latency has a trend only if it moves by this much, and by this share of its lowest.
const LEAST_MOVE_MS: f64 = 10.0;
const LEAST_MOVE: f64 = 0.2;
/// Each quarter of a stretch must have this share of the move. One step is not a trend.
const LEAST_PART: f64 = 0.15;

type Stretch<'a> = &'a [&'a Interval];

/// `plan` is the one that `trial` ran, and `capacity` is 1x.
pub fn growing(trial: &Trial, plan: &TrialPlan, capacity: Option<f64>) -> Option<Queue> {
    let TrialPlan { scenario, mitigation, .. } = plan;
    let limit = mitigation.rate_limit.filter(|_| mitigation.from.is_none());
    let phases = trial.phases.iter().zip(&scenario.phases);
    // A closed loop waits for its answers, so its queue cannot grow.
    let mut paced = phases.filter(|(phase, _)| !phase.warmup && !phase.closed_loop);
    let origin_limit = scenario.origin.as_ref().map(|origin| {
        f64::from(origin.connections) * 2.0
            / (origin.latency.min + origin.latency.max).as_secs_f64()
    });
    paced.find_map(|(phase, planned)| {
        let is_steady = matches!(planned.rate, Pace::Steady(_));
        let on_burst = limit.is_some_and(|limit| lives_on_burst(trial, phase, limit, capacity));
        growing_in(trial, phase, is_steady, origin_limit).or(on_burst.then_some(Queue::Limiter))
    })
}

/// Whether the phase would miss its goal without the tokens that its buckets began with.
fn lives_on_burst(trial: &Trial, phase: &Phase, limit: RateLimit, capacity: Option<f64>) -> bool {
    let Some(goal) = &trial.goal else { return false };
    // What a cache answers takes no token, and sends no command.
    let commands: u64 = phase.demand.iter().sum();
    let unearned = |stats: &Stats, rate: Option<Rate>, buckets: usize| {
        let earned = rate?.per_second(capacity) * buckets as f64 * phase.duration_s;
        Some(((stats.offered - stats.shed).min(commands) as f64 - AT_LIMIT * earned).max(0.0))
    };
    let stats = phase.of(goal.of);
    let of_all = unearned(&phase.stats, limit.total, 1).unwrap_or(0.0) / phase.stats.offered as f64;
    let of_hot = unearned(&phase.hot, limit.per_key, phase.hot_keys.len().max(1));
    let of_hot = of_hot.filter(|_| goal.of != Audience::Bystanders).unwrap_or(0.0);
    let lost = of_all.max(of_hot / stats.offered as f64);
    lost > 0.0 && stats.success().is_some_and(|it| goal.misses(Clause::Success, it - lost))
}

/// `origin_limit` is the queries that the origin can answer in a second.
fn growing_in(
    trial: &Trial,
    phase: &Phase,
    is_steady: bool,
    origin_limit: Option<f64>,
) -> Option<Queue> {
    let intervals: Vec<_> = trial.intervals_of(phase).collect();
    let in_stretch = |stretch: Stretch| {
        // A ramp's latency is meant to climb, and its peak is not held. The report gives its
        // mean rate, so that must fit.
        if overloads_a_node(trial, stretch, is_steady) {
            return Some(Queue::Node);
        }
        if !is_steady || has_trend(stretch.iter().rev().copied()) {
            return None;
        }
        let tail = second_half(stretch);
        let stays_full = |resource, node| {
            let series = trial.saturation(phase, resource, node);
            let in_tail = |it: &Interval| tail.iter().any(|own| own.start_s == it.start_s);
            let full = series.iter().filter(|&&(it, is_full)| is_full && in_tail(it));
            full.count() as f64 >= MOSTLY * tail.len() as f64
        };
        let queries = |part: Stretch| rate(part, |it| it.origin_queries);
        if (0..trial.nodes.len()).any(|node| stays_full(Resource::Cpu, node)) {
            Some(Queue::Node)
        } else if origin_limit.is_some_and(|limit| reaches(limit, stretch, true, queries)) {
            Some(Queue::Origin)
        } else if stays_full(Resource::ServiceCpu, 0) {
            Some(Queue::Service)
        } else if stays_full(Resource::AppThreads, 0) {
            Some(Queue::AppThreads)
        } else {
            let climbs = [stretch, tail].iter().any(|part| has_trend(part.iter().copied()));
            climbs.then(|| if is_held_back(trial, tail) { Queue::AppPool } else { Queue::Unknown })
        }
    };
    undisturbed(trial, &intervals).into_iter().find_map(in_stretch)
}

/// The parts of a phase in which no fault began or ended. A queue may grow during a fault that
/// passes, so those parts are left out, unless there is nothing else to the phase.
fn undisturbed<'a>(trial: &Trial, phase: Stretch<'a>) -> Vec<Stretch<'a>> {
    let is_disturbed = |it: &&Interval| {
        trial.faults.iter().any(|fault| {
            fault.start_s < it.last_answer_s() && it.start_s <= fault.end_s.unwrap_or(fault.start_s)
        })
    };
    let parts = phase.split(is_disturbed).filter(|part| part.len() >= FEWEST_INTERVALS);
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() && !phase.is_empty() { vec![phase] } else { parts }
}

/// Whether a node was asked for all that `limits.ops` or `limits.bandwidth` allows.
fn overloads_a_node(trial: &Trial, stretch: Stretch, is_steady: bool) -> bool {
    (0..trial.nodes.len()).any(|node| {
        let own = |counts: &[u64]| counts.get(node).copied().unwrap_or(0);
        let demand = |part: Stretch| rate(part, |it| own(&it.demand));
        // A command that was not sent would have been as large as the others.
        let bytes = |part: Stretch| {
            let sent = rate(part, |it| own(&it.commands));
            rate(part, |it| own(&it.bytes)) * if sent > 0.0 { demand(part) / sent } else { 1.0 }
        };
        trial.setup.ops_limit.is_some_and(|limit| reaches(limit, stretch, is_steady, demand))
            || (trial.setup.bandwidth_limit)
                .is_some_and(|limit| reaches(limit as f64, stretch, is_steady, bytes))
    })
}

/// Whether the apps sent a node fewer commands than they had for it.
fn is_held_back(trial: &Trial, stretch: Stretch) -> bool {
    (0..trial.nodes.len()).any(|node| {
        let sent = rate(stretch, |it| trial.sent_to(node, it).unwrap_or(0));
        sent < EASED * rate(stretch, |it| it.demand.get(node).copied().unwrap_or(0))
    })
}

/// Whether `load` is at `limit` over a stretch. A burst at the start of a steady one, as from cold
/// caches, does not count if the load then eases.
fn reaches(limit: f64, stretch: Stretch, is_steady: bool, load: impl Fn(Stretch) -> f64) -> bool {
    load(stretch) >= AT_LIMIT * limit && !(is_steady && load(second_half(stretch)) < EASED * limit)
}

/// Whether some percentile of latency climbs through every quarter of these intervals.
fn has_trend<'a>(intervals: impl Iterator<Item = &'a Interval> + Clone) -> bool {
    (0..3).any(|percentile| {
        let latencies = intervals.clone().map(|interval| &interval.stats.latency_ms);
        let times: Vec<_> =
            latencies.filter_map(|it| [it.p50, it.p90, it.p99][percentile]).collect();
        if times.len() < 8 {
            return false;
        }
        let quarter =
            |index: usize| times[index * times.len() / 4..(index + 1) * times.len() / 4].to_vec();
        let medians = [0, 1, 2, 3].map(|index| median(quarter(index)));
        let rise = medians[3] - medians[0];
        rise >= LEAST_MOVE_MS.max(LEAST_MOVE * medians[0])
            && medians.windows(2).all(|pair| pair[1] - pair[0] >= LEAST_PART * rise)
    })
}

/// The lower of two in the middle, so that one stall does not move it.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2]
}

fn second_half(stretch: Stretch<'_>) -> Stretch<'_> {
    &stretch[stretch.len() / 2..]
}

fn rate(stretch: Stretch, count: impl Fn(&Interval) -> u64) -> f64 {
    let seconds: f64 = stretch.iter().map(|interval| interval.duration_s).sum();
    stretch.iter().map(|interval| count(interval) as f64).sum::<f64>() / seconds
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Reading;
    use crate::results::sample::{Spike, fault, spike, times};

    /// The sale lasts from 2 s to 7 s, and asks 8,400 commands a second of each node.
    fn sale(change: impl Fn(f64, &mut Interval)) -> Trial {
        spike("none").trial().with(|trial| {
            trial.intervals.iter_mut().for_each(|it| it.commands = it.demand.clone());
            let sale = trial.intervals.iter_mut().filter(|interval| interval.phase == 1);
            sale.for_each(|interval| change(interval.start_s - 2.0, interval));
        })
    }

    fn with_latency(ms: impl Fn(f64) -> f64) -> Trial {
        sale(|at_s, interval| interval.stats.latency_ms = times(6300, ms(at_s)))
    }

    fn limited(trial: Trial, ops: f64) -> Trial {
        trial.with(|trial| trial.setup.ops_limit = Some(ops))
    }

    fn steady(trial: &Trial) -> Option<Queue> {
        growing_in(trial, &trial.phases[1], true, None)
    }

    fn ramp(trial: &Trial) -> Option<Queue> {
        growing_in(trial, &trial.phases[1], false, None)
    }

    #[test]
    fn demand_at_a_nodes_limit_cannot_be_held_even_as_the_mean_of_a_ramp() {
        let at = |ops| limited(spike("none").trial(), ops);
        assert_eq!([steady(&at(8300.0)), ramp(&at(8300.0))], [Some(Queue::Node); 2]);
        assert_eq!([steady(&at(9000.0)), ramp(&at(9000.0))], [None; 2]);
    }

    #[test]
    fn a_burst_from_cold_caches_is_not_the_load() {
        let cold = sale(|at_s, it| it.demand[0] = if at_s < 1.0 { 20_000 } else { 100 });
        assert_eq!(steady(&limited(cold, 9000.0)), None);
    }

    #[test]
    fn latency_that_keeps_climbing_is_a_queue_unless_the_load_climbs_too() {
        let climbing = with_latency(|at_s| 5.0 + 10.0 * at_s);
        assert_eq!((steady(&climbing), ramp(&climbing)), (Some(Queue::Unknown), None));
        let late = with_latency(|at_s| 5.0 + 50.0 * (at_s - 2.5).max(0.0));
        assert_eq!(steady(&late), Some(Queue::Unknown));
    }

    #[test]
    fn a_step_a_stall_a_drift_and_a_draining_backlog_are_not_growth() {
        let shapes: [fn(f64) -> f64; 4] = [
            |at_s| if at_s < 3.0 { 5.0 } else { 100.0 },
            |at_s| if at_s < 4.7 { 5.0 } else { 400.0 },
            |at_s| 1.0 + at_s,
            |at_s| 600.0 - 100.0 * at_s,
        ];
        assert_eq!(shapes.map(|shape| steady(&with_latency(shape))), [None; 4]);
    }

    #[test]
    fn a_queue_may_grow_during_a_fault_that_passes_but_not_after_one_that_stays() {
        let mut trial = with_latency(|at_s| 5.0 + 50.0 * (at_s - 2.0).max(0.0));
        trial.faults.push(fault("slow_origin", 4.0, 7.0));
        assert_eq!(steady(&trial), None);
        trial.faults[0].end_s = None;
        assert_eq!(steady(&trial), Some(Queue::Unknown));
    }

    #[test]
    fn a_busy_cpu_is_saturated_only_if_requests_wait() {
        let busy = |ms| {
            let reading = |at_s| Reading { at_s, cpu_s: Some(at_s), ..Reading::default() };
            with_latency(|_| ms).with(|it| it.nodes[0].readings = [0.0, 9.0].map(reading).into())
        };
        assert_eq!((steady(&busy(8.0)), steady(&busy(300.0))), (None, Some(Queue::Node)));
    }

    #[test]
    fn an_origin_that_never_rests_has_a_queue() {
        let trial = Spike { queries: Some(1000), ..spike("none") }.trial();
        let queue = |limit| growing_in(&trial, &trial.phases[1], true, Some(limit));
        assert_eq!((queue(1000.0), queue(1200.0)), (Some(Queue::Origin), None));
    }
}
