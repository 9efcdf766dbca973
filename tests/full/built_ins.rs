//! Each built-in scenario shows what its description and its comments say.

use hotshard::internals::BUILT_INS;
use hotshard::results::{Clause, Trial};

use crate::support::{assert_within, trials};

fn play<const N: usize>(name: &str) -> [Trial; N] {
    trials(BUILT_INS.iter().find(|it| it.name == name).unwrap().text, &[])
}

/// It meets its goal, but for the latency that a busy machine can bring.
#[track_caller]
fn holds(trial: &Trial) {
    let mut breaches = trial.breaches.iter().filter(|it| it.clause.percentile().is_none());
    let untested = trial.doubts().next();
    assert_eq!((&trial.name, breaches.next(), untested), (&trial.name, None, None));
    assert!(served(trial) > 0.95, "{}: {:?}", trial.name, trial.total);
}

#[track_caller]
fn misses(trial: &Trial, clause: Clause) {
    let goal = trial.goal.as_ref().unwrap();
    let mut in_phases = trial.measured_phases().flat_map(|phase| goal.missed(phase.of(goal.of)));
    let missed = in_phases.any(|(it, _)| it == clause)
        || trial.breaches.iter().any(|it| it.clause == clause);
    assert!(missed, "{} does not miss {clause:?}: {:?}", trial.name, trial.total);
}

fn served(trial: &Trial) -> f64 {
    trial.measured_phases().filter_map(|phase| phase.stats.success()).fold(1.0, f64::min)
}

fn queries(trial: &Trial) -> u64 {
    trial.origin.as_ref().unwrap().queries
}

/// One test for each built-in, by its name with `_` for `-`.
macro_rules! claims {
    ($(fn $name:ident($trials:pat_param) $body:block)*) => {
        $(#[test]
        fn $name() {
            let $trials = play(&stringify!($name).replace('_', "-"));
            $body
        })*

        #[test]
        fn every_built_in_has_its_claim_tested() {
            let mut names: Vec<_> = BUILT_INS.iter().map(|it| it.name.replace('-', "_")).collect();
            names.sort_unstable();
            assert_eq!(names, [$(stringify!($name)),*]);
        }
    };
}

claims! {
    fn big_delete([del, unlink]) {
        misses(&del, Clause::P99);
        holds(&unlink);
        assert!(unlink.total.latency_ms.p95 < del.total.latency_ms.p95.map(|ms| ms / 2.0));
    }

    fn big_key([cold, single_flight, split]) {
        misses(&cold, Clause::Success);
        assert!(cold.phases[1].bystanders.success() < Some(0.9));
        [single_flight, split].iter().for_each(holds);
    }

    fn cascade([none, hotfix, single_flight, both]) {
        assert!(none.groups[1].stats.success() < Some(0.9), "orders fail too");
        assert!(served(&hotfix) > served(&none) && hotfix.faults[0].recovery_s.is_some());
        [single_flight, both].iter().for_each(holds);
    }

    fn client_failover([go_redis, lettuce, glide, ioredis, jedis, redis_py]) {
        assert_eq!(go_redis.faults[0].recovery_s, None);
        for trial in [&lettuce, &glide, &ioredis] {
            misses(trial, Clause::Success);
            assert!(served(trial) > served(&go_redis), "{}", trial.name);
        }
        assert!(lettuce.total.latency_ms.max > Some(10_000.0));
        assert!(served(&jedis).min(served(&redis_py)) > served(&glide));
    }

    fn cold_cache([none, late_fill, rate_limit, control]) {
        assert!(served(&none) < 0.5 && none.faults[0].recovery_s.is_none());
        assert!(rate_limit.phases[2].stats.shed > 0);
        [late_fill, control].iter().for_each(holds);
    }

    fn dead_node([none, breaker]) {
        assert!(served(&none) < 0.6 && none.total.thread_timeouts > 0, "more than its third fails");
        holds(&breaker);
    }

    fn failover([none, l1_cache, retry]) {
        for trial in [&none, &l1_cache] {
            misses(trial, Clause::Success);
        }
        assert!(none.faults[0].recovery_s.is_some() && served(&l1_cache) > served(&none));
        holds(&retry);
    }

    fn flash_sale([none, l1_cache, replicas, scattering, rate_limit]) {
        assert_within(served(&none), 0.55..=0.69);
        assert!(none.phases[1].bystanders.success() < Some(0.95));
        [l1_cache, replicas, scattering].iter().for_each(holds);
        misses(&rate_limit, Clause::Success);
        assert!(rate_limit.phases[1].bystanders.success() > Some(0.99));
    }

    fn hot_counter([none, buckets, half_reads]) {
        misses(&none, Clause::Success);
        holds(&buckets);
        assert!(served(&half_reads) < served(&none));
    }

    fn layered_defence(trials) {
        let [singles @ .., layered]: [Trial; 6] = trials;
        singles.iter().for_each(|trial| assert!(served(trial) < 0.95, "{}", trial.name));
        holds(&layered);
    }

    fn mass_expiry([none, jitter]) {
        misses(&none, Clause::Success);
        holds(&jitter);
    }

    fn minimal([none, l1_cache]) {
        assert!(l1_cache.peak < 0.7 * none.peak);
        [none, l1_cache].iter().for_each(holds);
    }

    fn missing_keys([none, bloom_filter]) {
        assert!(none.groups[1].stats.success() < Some(0.9), "orders fail too");
        holds(&bloom_filter);
    }

    fn more_shards([none, six_shards, scattering]) {
        for trial in [&none, &six_shards] {
            assert!(served(trial) < 0.9, "{}", trial.name);
        }
        holds(&scattering);
    }

    fn price_change([ttl, pubsub, tracking, lagging]) {
        for trial in [&ttl, &lagging] {
            misses(trial, Clause::Staleness);
            assert!(served(trial) > 0.95, "{}", trial.name);
        }
        for trial in [pubsub, tracking] {
            assert!(served(&trial) > 0.95 && trial.total.stale < ttl.total.stale.map(|it| it / 10));
        }
    }

    fn reconnect_storm([none, retries, small_pool, keep, breaker]) {
        for trial in [&none, &retries] {
            assert!(served(trial) < 0.4 && trial.faults[0].recovery_s.is_none(), "{}", trial.name);
        }
        assert!(retries.connections_opened() > none.connections_opened());
        for trial in [small_pool, keep, breaker] {
            assert!(served(&trial) > 0.8, "{}", trial.name);
        }
    }

    fn stampede([none, single_flight, mutex, logical_expiry, early_refresh]) {
        assert!(queries(&none) > 200);
        for trial in [single_flight, mutex, logical_expiry, early_refresh] {
            assert!(queries(&trial) < queries(&none) / 4, "{}", trial.name);
            holds(&trial);
        }
    }

    fn stock_rush([naive, lua, buckets, local_quota, restart]) {
        misses(&naive, Clause::Oversold);
        for trial in [lua, buckets, local_quota] {
            assert_eq!(trial.stock.as_ref().unwrap().sold, 5000, "{}", trial.name);
            holds(&trial);
        }
        misses(&restart, Clause::Success);
        assert!(restart.stock.unwrap().stranded > 0);
    }

    fn surprise_hot_key(trials) {
        let [none, detectors @ ..]: [Trial; 6] = trials;
        for trial in detectors {
            let onsets = &trial.detection.as_ref().unwrap().onsets;
            assert!(onsets.iter().any(|onset| onset.found_after_s.is_some()), "{}", trial.name);
            assert!(trial.total.success() > none.total.success(), "{}", trial.name);
        }
    }

    fn zipf_skew([none, scattering, l1_cache]) {
        misses(&none, Clause::Success);
        [scattering, l1_cache].iter().for_each(holds);
    }
}
