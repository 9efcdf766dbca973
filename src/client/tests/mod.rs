//! The client against a mock server, on virtual time. Times are in milliseconds.

mod connection;
mod libraries;
mod pool;
mod slot_map;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::mock::{MockRedis, SEED};
use super::{Client, Failure, Op, Pending, Reply, Settings};
use crate::base::runtime::paused::{block_on_paused, now_ms, sleep_until_ms};
use crate::scenario::{Apps, OnTimeout};
use crate::workload::keyspace::tests::planned;
use crate::workload::keyspace::{Part, RedisKey};

const MS: Duration = Duration::from_millis(1);

/// One command in flight at a time, and timeouts too long to matter.
fn serial() -> Settings {
    let long = Duration::from_secs(5);
    Settings {
        connections: 1,
        pool_timeout: long,
        timeout: long,
        ..Settings::of_app(&Apps::default(), 7)
    }
}

/// Those of the first app, under these settings of `apps`.
fn settings(apps: &str) -> Settings {
    let (plan, _) =
        planned(&format!("{{apps: {{{apps}}}, phases: [{{duration: 1s, rate: 1}}], keys: {{}}}}"));
    Settings::of_app(&plan.scenario.apps, 0)
}

async fn connect(redis: &MockRedis, settings: Settings) -> Client {
    let (_, keyspace) =
        planned("{keys: {pattern: 'k:$id', count: 9}, phases: [{duration: 1s, rate: 1}]}");
    let client = Client::new(redis.router(Arc::new(keyspace)).await, settings);
    client.connect().await.unwrap();
    // Lets the connections' tasks join the pool.
    tokio::task::yield_now().await;
    client
}

/// The key `run:k:<id>`.
fn key(client: &Client, id: u64) -> RedisKey {
    client.0.router.encoder.keyspace.key(0, id).at(Part::Whole)
}

fn send(client: &Client, op: Op, id: u64) -> Pending<'_> {
    let key = key(client, id);
    client.send(client.primary(key), op.on(key))
}

/// When the command ended, and how.
async fn timed(pending: Pending<'_>) -> (u64, Result<Reply, Failure>) {
    let reply = pending.await.reply;
    (now_ms(), reply)
}

/// Sends a GET for each of the first `count` keys, all at once.
async fn get_many(client: &Client, count: u64) -> Vec<(u64, Result<Reply, Failure>)> {
    join_all((1..=count).map(|id| timed(send(client, Op::Get, id)))).await
}
