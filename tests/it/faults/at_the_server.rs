//! Faults played with no load, while the test looks at the servers.

use std::sync::Arc;
use std::time::Duration;

use hotshard::internals::{
    Address, Batch, CachedInstant, Cluster, Connector, Encoder, FaultContext, Injected, Keyspace,
    Lab, Overrides, Plan, ReplicaUse, Source, Spec, TrialPlan, block_on, prepare_faults,
    run_faults,
};
use redis::InfoDict;
use tokio::sync::broadcast;
use tokio::time::sleep;

use crate::lab::{answers_within, ask, binary, eventually, info, setting, try_ask};

const BRIEFLY: Duration = Duration::from_millis(300);
const SURELY: Duration = Duration::from_secs(30);

/// The hot key is `a`, in slot 15495: on the last shard.
const SCENARIO: &str = "
keys: {pattern: a}
phases: [{duration: 1h, rate: 1}]
origin: {connections: 1}
";

/// Starts the lab of `redis`, and plays `faults` for as long as `meanwhile` takes. Then hands the
/// lab, and what became of the faults, to `afterwards`.
fn play(
    redis: &str,
    faults: &str,
    meanwhile: impl AsyncFnOnce(&Lab, &[Address]),
    afterwards: impl AsyncFnOnce(&Lab, &[Address], &[Injected]),
) {
    let text = format!("{SCENARIO}redis: {redis}\nfaults: {faults}");
    let plan = Plan::new(&Source::from_text("test", text), &Overrides::default()).unwrap();
    let TrialPlan { scenario, mitigation, .. } = &plan.trials[0];
    let redis = &scenario.redis;
    let (shards, replicas, config) = (redis.shards, redis.replicas, redis.config.clone());
    let test = async {
        let spec = Spec { shards, replicas, config, ..Spec::default() };
        let lab = Lab::start(&binary(), &spec).await.unwrap();
        let nodes = lab.addresses();
        let home = &nodes[shards as usize - 1];
        ask::<()>(&lab, home, "SET a old").await;
        lab.await_replicas().await.unwrap();

        let connector = Connector::new(lab.url(), &redis.tls, redis.address_map.clone()).unwrap();
        let cluster =
            Arc::new(Cluster::discover(connector, redis.limits, ReplicaUse::Listed).await.unwrap());
        let keyspace = Arc::new(Keyspace::new(scenario, mitigation, "", &*cluster.topology()));
        let encoder = Encoder { keyspace: keyspace.clone(), longest_life: None };
        let context = FaultContext {
            state: Default::default(),
            made: None,
            loaded: true,
            lab: Some(&lab),
            cluster: &cluster,
            batch: &Batch::new(cluster.clone(), encoder),
            keyspace: &keyspace,
            hottest: keyspace.key(0, 1),
            origin: None,
            logical_expiry: false,
            restarts: &broadcast::Sender::new(1),
        };
        prepare_faults(&scenario.faults, &context).await.unwrap();
        let ended = async {
            // Lets the faults at 0s go first.
            sleep(Duration::from_millis(1)).await;
            meanwhile(&lab, &nodes).await;
        };
        let injected = tokio::select! {
            injected = run_faults(&scenario.faults, &context, CachedInstant::now(), ended) => injected,
            never = cluster.follow(None) => never,
        };
        afterwards(&lab, &nodes, &injected).await;
    };
    block_on(test).unwrap();
}

#[track_caller]
fn assert_went_well(injected: &[Injected], ended_in_time: &[bool]) {
    assert!(injected.iter().all(|injected| injected.failure.is_none()), "{injected:?}");
    assert_eq!(
        injected.iter().map(|injected| injected.end.is_some()).collect::<Vec<_>>(),
        ended_in_time
    );
}

async fn has_key(lab: &Lab, node: &Address) -> bool {
    try_ask(lab, node, "EXISTS a").await.unwrap_or(false)
}

async fn calls(lab: &Lab, node: &Address, command: &str) -> bool {
    ask::<InfoDict>(lab, node, "INFO commandstats")
        .await
        .contains_key(&&*format!("cmdstat_{command}"))
}

#[test]
fn a_killed_server_stays_dead_through_a_shorter_kill_and_comes_back_empty() {
    play(
        "{}",
        "[{at: 0s, kill: all}, {at: 0s, kill: shard-1, for: 1ms}, {at: 59m, flush: all}]",
        async |lab, nodes| {
            sleep(BRIEFLY).await;
            assert!(try_ask::<()>(lab, &nodes[0], "PING").await.is_err());
        },
        async |lab, nodes, injected| {
            assert_went_well(injected, &[false, true]);
            assert!(try_ask::<()>(lab, &nodes[0], "PING").await.is_err());
            lab.revive(&nodes[0]).await.unwrap();
            assert_eq!(ask::<u64>(lab, &nodes[0], "DBSIZE").await, 0);
        },
    );
}

#[test]
fn a_frozen_server_stays_so_through_a_shorter_freeze_and_keeps_its_data() {
    play(
        "{replicas: 1}",
        "[{at: 0s, freeze: hot-replica}, {at: 0s, freeze: all, for: 1ms}]",
        async |lab, nodes| {
            assert!(answers_within(SURELY, lab, &nodes[0]).await);
            assert!(!answers_within(BRIEFLY, lab, &nodes[1]).await);
        },
        async |lab, nodes, injected| {
            assert_went_well(injected, &[false, true]);
            assert!(has_key(lab, &nodes[1]).await);
        },
    );
}

#[test]
fn a_fault_on_a_dead_server_is_reported_and_one_that_died_with_it_needs_no_undo() {
    play(
        "{}",
        "[{at: 0s, freeze: all}, {at: 0s, kill: all}, {at: 0s, flush: all}]",
        async |_, _| sleep(BRIEFLY).await,
        async |lab, nodes, injected| {
            assert_went_well(&injected[..2], &[false, false]);
            assert_eq!(injected[2].failure, Some(format!("{} had been killed", nodes[0])));
            lab.revive(&nodes[0]).await.unwrap();
            assert!(answers_within(SURELY, lab, &nodes[0]).await);
        },
    );
}

#[test]
fn a_failover_swaps_the_roles_and_its_undo_swaps_them_back() {
    play(
        "{shards: 3, replicas: 1}",
        "[{at: 0s, failover: all, for: 4s}]",
        async |lab, nodes| {
            for role in ["slave", "master"] {
                for node in &nodes[..3] {
                    eventually(async || info::<String>(lab, node, "role").await == role).await;
                }
            }
        },
        async |lab, nodes, injected| {
            assert_went_well(injected, &[true]);
            assert!(has_key(lab, &nodes[2]).await);
        },
    );
}

#[test]
fn a_failover_replaces_a_dead_primary_that_two_shards_cannot_vote_out() {
    play(
        "{shards: 2, replicas: 1}",
        "[{at: 0s, kill: hot-primary}, {at: 0s, failover: hot-primary}]",
        async |lab, nodes| eventually(async || has_key(lab, &nodes[3]).await).await,
        async |lab, nodes, injected| {
            assert_went_well(injected, &[false, true]);
            lab.revive(&nodes[1]).await.unwrap();
            eventually(async || info::<String>(lab, &nodes[1], "role").await == "slave").await;
        },
    );
}

#[test]
fn a_lagging_replica_answers_with_the_old_value_until_the_lag_is_lifted() {
    play(
        "{replicas: 1}",
        "[{at: 0s, replication_lag: hot-primary}]",
        async |lab, nodes| {
            eventually(async || calls(lab, &nodes[1], "client|pause").await).await;
            ask::<()>(lab, &nodes[0], "SET a new").await;
            sleep(BRIEFLY).await;
            assert_eq!(ask::<String>(lab, &nodes[1], "GET a").await, "old");
        },
        async |lab, nodes, injected| {
            assert_went_well(injected, &[false]);
            lab.await_replicas().await.unwrap();
            assert_eq!(ask::<String>(lab, &nodes[1], "GET a").await, "new");
        },
    );
}

#[test]
fn the_hot_slot_moves_with_its_key_and_its_undo_brings_both_back() {
    play(
        "{shards: 3, replicas: 1}",
        "[{at: 0s, migrate_slot: hot, for: 2s}]",
        async |lab, nodes| {
            eventually(async || has_key(lab, &nodes[0]).await).await;
            eventually(async || has_key(lab, &nodes[2]).await).await;
        },
        async |lab, nodes, injected| {
            assert_went_well(injected, &[true]);
            let moved = try_ask::<()>(lab, &nodes[0], "GET a").await.unwrap_err();
            assert!(moved.to_string().contains("MOVED"), "{moved}");
        },
    );
}

#[test]
fn the_lowest_memory_limit_holds_and_the_scenarios_own_comes_back() {
    play(
        "{config: {maxmemory: 1GiB}}",
        "[{at: 0s, max_memory: {node: all, size: 100kB}},
          {at: 0s, max_memory: {node: all, size: 1kB}, for: 1ms},
          {at: 0s, max_memory: {node: all, size: 500MB}}]",
        async |lab, nodes| {
            sleep(BRIEFLY).await;
            eventually(async || setting(lab, &nodes[0], "maxmemory").await == "100000").await;
            let refused = try_ask::<()>(lab, &nodes[0], "SET a new").await.unwrap_err();
            assert!(refused.to_string().contains("OOM"), "{refused}");
        },
        async |lab, nodes, injected| {
            assert_went_well(injected, &[false, true, false]);
            assert_eq!(setting(lab, &nodes[0], "maxmemory").await, "1073741824");
        },
    );
}

#[test]
fn a_big_key_is_filled_beforehand_and_only_unlink_frees_it_in_the_background() {
    for (with, freed_lazily) in [("del", 0), ("unlink", 1)] {
        play(
            "{shards: 2}",
            &format!(
                "[{{at: 0s, delete_big_key: {{node: hot-primary, elements: 25000, with: {with}}}}},
                  {{at: 59m, delete_big_key: {{node: shard-1, elements: 10001}}}}]"
            ),
            async |lab, nodes| eventually(async || calls(lab, &nodes[1], with).await).await,
            async |lab, nodes, injected| {
                assert_went_well(injected, &[true]);
                assert_eq!(ask::<Vec<String>>(lab, &nodes[1], "KEYS *").await, ["a"]);
                let counter = async |name| info::<u64>(lab, &nodes[1], name).await;
                eventually(async || counter("lazyfree_pending_objects").await == 0).await;
                eventually(async || counter("lazyfreed_objects").await == freed_lazily).await;
                let waiting: String = ask(lab, &nodes[0], "RANDOMKEY").await;
                assert_eq!(ask::<u64>(lab, &nodes[0], &format!("SCARD {waiting}")).await, 10_001);
            },
        );
    }
}
