//! The database behind the cache: one pool and one queue for the whole fleet, in front of a model
//! or of a real MySQL.

mod multiplier;
pub mod mysql;
mod rows;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

pub use multiplier::Multiplier;
pub use rows::QueryFailed;
use rows::Rows;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::base::runtime::{CachedInstant, clock};
use crate::base::units::capped_time;
use crate::scenario;
use crate::workload::keyspace::{Key, Keyspace};

pub struct Origin {
    pub settings: scenario::Origin,
    /// How many times longer each query takes.
    pub slowness: Multiplier,
    /// The share of fills that reach the cache.
    pub fills_kept: Multiplier,
    rows: Rows,
    pool: Arc<Semaphore>,
    /// By key group.
    queries: Vec<AtomicU64>,
    in_use: Gauge,
    waiting: Gauge,
}

/// What the origin did over a stretch of time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// By key group.
    pub queries: Vec<u64>,
    pub peak_in_use: u32,
    pub peak_waiting: u32,
}

impl Origin {
    /// A real database is given `rows` for each group of keys.
    pub async fn open(
        settings: scenario::Origin,
        keyspace: &Keyspace,
        rows: &[u64],
    ) -> Result<Self, mysql::Error> {
        let rows = match &settings.url {
            Some(url) => Rows::real(url, settings.connections, rows).await?,
            None => Rows::Model(Default::default()),
        };
        let pool = Arc::new(Semaphore::new(settings.connections as usize));
        let queries = keyspace.groups().map(|_| AtomicU64::new(0)).collect();
        let (slowness, fills_kept, in_use, waiting) = Default::default();
        Ok(Self { settings, slowness, fills_kept, rows, pool, queries, in_use, waiting })
    }

    /// Drops a real database's tables.
    pub async fn close(&self) -> Result<(), mysql::Error> {
        match &self.rows {
            Rows::Real(real) => real.database.drop_tables().await,
            Rows::Model(_) => Ok(()),
        }
    }

    /// Waits, in turn, for a connection.
    pub async fn lease(self: &Arc<Self>) -> Lease {
        let permit = match self.pool.clone().try_acquire_owned() {
            Ok(permit) => permit,
            Err(_) => {
                self.waiting.raise();
                let _queued = Lowers(&self.waiting);
                self.pool.clone().acquire_owned().await.expect("the pool is never closed")
            }
        };
        self.in_use.raise();
        Lease { origin: self.clone(), _permit: permit }
    }

    /// The usage since any thread last asked.
    pub fn take_usage(&self) -> Usage {
        Usage {
            queries: self.queries.iter().map(|queries| queries.swap(0, Relaxed)).collect(),
            peak_in_use: self.in_use.take_peak(),
            peak_waiting: self.waiting.take_peak(),
        }
    }
}

/// A connection, for one query. `uniform`, from 0 to 1, picks the query's time from the range.
pub struct Lease {
    origin: Arc<Origin>,
    _permit: OwnedSemaphorePermit,
}

impl Lease {
    /// The key's version when the query began, as a snapshot read gives it; `None` for no row.
    pub async fn read(self, key: Key, uniform: f64) -> Result<Option<u64>, QueryFailed> {
        self.run(key, uniform, self.origin.rows.read(key)).await
    }

    pub async fn write(self, key: Key, version: u64, uniform: f64) -> Result<(), QueryFailed> {
        self.run(key, uniform, self.origin.rows.write(key, version)).await
    }

    async fn run<T>(&self, key: Key, uniform: f64, query: impl Future<Output = T>) -> T {
        let Origin { settings, queries, slowness, .. } = &*self.origin;
        queries[key.group()].fetch_add(1, Relaxed);
        let began = CachedInstant::now();
        let answer = query.await;
        let padded =
            settings.latency.min + (settings.latency.max - settings.latency.min).mul_f64(uniform);
        let time = padded.max(CachedInstant::now() - began);
        clock::sleep_until(began + capped_time(time.as_secs_f64() * slowness.value())).await;
        answer
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.origin.in_use.lower();
    }
}

#[derive(Default)]
struct Gauge {
    level: AtomicU32,
    peak: AtomicU32,
}

impl Gauge {
    fn raise(&self) {
        self.peak.fetch_max(self.level.fetch_add(1, Relaxed) + 1, Relaxed);
    }

    fn lower(&self) {
        self.level.fetch_sub(1, Relaxed);
    }

    fn take_peak(&self) -> u32 {
        self.peak.swap(self.level.load(Relaxed), Relaxed)
    }
}

/// Lowers a gauge even if the future that raised it is dropped.
struct Lowers<'a>(&'a Gauge);

impl Drop for Lowers<'_> {
    fn drop(&mut self) {
        self.0.lower();
    }
}
