//! One simulated instance of the user's service: its read path and its write path, with one file
//! per mitigation. It returns an outcome and records nothing.
//!
//! Thousands of requests are under way at once, so the size of their futures decides whether they
//! fit the CPU's cache. Rare paths are boxed, and the common one returns `async move` blocks.

#![allow(clippy::manual_async_fn, reason = "an `async fn` stores each of its arguments twice")]

mod bloom_filter;
mod cache_aside;
mod call;
mod circuit_breaker;
mod edge_cache;
mod fleet;
mod invalidation;
mod l1_cache;
mod local_quota;
mod outcome;
mod purchase;
mod rate_limit;
mod read;
mod rebuild;
mod replicas;
mod retry;
mod safety_expiry;
mod shelf;
mod single_flight;
mod store;
mod ttl_jitter;
mod write;

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;

use circuit_breaker::Breakers;
pub use fleet::{Fleet, Host};
pub use invalidation::subscribe_command;
use l1_cache::L1Cache;
use local_quota::Quotas;
pub use outcome::{Found, Journey, Outcome, Served, Source, Unserved};
use purchase::EmptyBuckets;
use rand::RngExt;
use rate_limit::RateLimit;
use rebuild::Refreshes;
use single_flight::Flights;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinSet;
pub use ttl_jitter::lifetime;

use crate::client::{self, Client};
use crate::detect::Lookout;
use crate::keyspace::{Key, Keyspace};
use crate::os::clock::{self, Moment};
use crate::workload::{Stream, stream};

pub struct App {
    /// From 0, among the whole fleet.
    number: u32,
    host: Rc<Host>,
    fleet: Arc<Fleet>,
    keyspace: Arc<Keyspace>,
    client: Client,
    random: RefCell<Stream>,
    alive: Cell<bool>,
    workers: Option<Semaphore>,
    /// Tasks that run for as long as the app does.
    listeners: RefCell<JoinSet<()>>,
    lookout: Lookout,
    l1_cache: Option<L1Cache>,
    flights: Option<Flights>,
    rate_limit: Option<RateLimit>,
    breakers: Option<Breakers>,
    refreshes: Refreshes,
    empty_buckets: EmptyBuckets,
    quotas: Quotas,
}

impl App {
    /// Starts with open connections.
    pub async fn start(host: Rc<Host>, number: u32) -> Result<Rc<Self>, client::Error> {
        let app = Self::new(host, number);
        app.client.connect().await?;
        app.listen(app.subscribe().await?);
        app.prewarm();
        Ok(app)
    }

    /// Crashes, and returns the cold instance that takes its place. Requests under way fail.
    pub fn restart(&self) -> Rc<Self> {
        self.halt();
        let app = Self::new(self.host.clone(), self.number);
        app.listen(Vec::new());
        app
    }

    /// Does what an orderly shutdown would, once its requests have ended.
    pub async fn shut_down(&self) {
        self.return_quotas().await;
    }

    /// The bytes in its L1 cache and its Bloom filter.
    pub fn memory(&self) -> u64 {
        let cached = self.l1_cache.as_ref().map_or(0, |cache| cache.bytes(self.keyspace()));
        cached + self.fleet.bloom_filter.as_ref().map_or(0, |filter| filter.bytes())
    }

    /// Serves one request: a read, or a write of the given version.
    #[inline]
    pub fn serve(
        self: &Rc<Self>,
        key: Key,
        write: Option<NonZeroU64>,
        journey: &mut Journey,
    ) -> impl Future<Output = Outcome> {
        async move {
            let edge = self.gate(&self.fleet.edge_cache).filter(move |_| write.is_none());
            if let Some(found) = edge.and_then(move |edge| edge.get(key)) {
                return Ok(Served::Read(found));
            }
            self.lookout.note_request(key);
            let _worker = match &self.workers {
                Some(workers) => Some(boxed(|| self.take_worker(workers, journey)).await?),
                None => None,
            };
            loop {
                let outcome = match write {
                    Some(version) => self.write(key, version.get(), journey).await,
                    None => self.read(key, journey).await.map(Served::Read),
                };
                self.check_alive()?;
                if outcome == Err(Unserved::Shed) && journey.retries > 0 {
                    // It has waited for a try that failed, and that time must show in latency.
                    return Err(Unserved::Failed("retry shed"));
                }
                if let (Some(edge), Ok(Served::Read(found))) = (edge, outcome) {
                    edge.fill(key, found);
                }
                let Some(pause) = self.pause_before_retry(outcome, journey.retries) else {
                    return outcome;
                };
                journey.retries += 1;
                clock::sleep(pause).await;
            }
        }
    }

    fn new(host: Rc<Host>, number: u32) -> Rc<Self> {
        let Fleet { seed, apps, mitigation, capacity, .. } = &*host.fleet;
        let settings = client::Settings {
            connections: apps.connections,
            pipeline: apps.pipeline,
            pool_timeout: apps.pool_timeout,
            timeout: apps.timeout,
            replica_reads: mitigation.replicas.is_some(),
            crosses_link: true,
        };
        Rc::new(Self {
            number,
            fleet: host.fleet.clone(),
            keyspace: host.fleet.keyspace.clone(),
            client: Client::new(host.router.clone(), settings),
            random: stream(*seed, number, "app").into(),
            alive: true.into(),
            workers: apps.workers.map(|workers| Semaphore::new(workers as usize)),
            listeners: RefCell::default(),
            lookout: Lookout::new(host.fleet.detector.clone()),
            l1_cache: mitigation.l1_cache.map(L1Cache::new),
            flights: mitigation.single_flight.then(Flights::default),
            rate_limit: mitigation
                .rate_limit
                .map(|limit| RateLimit::new(limit, apps.instances, *capacity)),
            breakers: mitigation.circuit_breaker.map(Breakers::new),
            refreshes: Refreshes::default(),
            empty_buckets: EmptyBuckets::default(),
            quotas: Quotas::default(),
            host,
        })
    }

    fn halt(&self) {
        self.alive.set(false);
        self.listeners.borrow_mut().abort_all();
        self.client.close();
    }

    /// A crashed app has no connections, asks the origin nothing and answers nobody.
    #[inline]
    fn check_alive(&self) -> Result<(), Unserved> {
        if self.alive.get() { Ok(()) } else { Err(Unserved::Failed("app restarted")) }
    }

    async fn take_worker<'a>(
        &self,
        workers: &'a Semaphore,
        journey: &mut Journey,
    ) -> Result<SemaphorePermit<'a>, Unserved> {
        let began = Moment::recent();
        let worker = clock::before(began + self.fleet.apps.pool_timeout, workers.acquire()).await;
        journey.pool += Moment::recent().since(began);
        worker.and_then(Result::ok).ok_or(Unserved::Timeout)
    }

    /// `gate`, once the gates are switched on.
    #[inline]
    fn gate<'a, T>(&self, gate: &'a Option<T>) -> Option<&'a T> {
        gate.as_ref().filter(|_| Moment::recent() >= self.host.gates_from.get())
    }

    #[inline]
    fn keyspace(&self) -> &Keyspace {
        &self.keyspace
    }

    /// A number from 0 to 1.
    #[inline]
    fn luck(&self) -> f64 {
        self.random.borrow_mut().random()
    }

    /// One of `0..choices`.
    #[inline]
    fn pick(&self, choices: u16) -> u16 {
        if choices == 1 { 0 } else { self.random.borrow_mut().random_range(0..choices) }
    }
}

/// Keeps a rare path's future out of the common one, and out of its stack frame.
#[inline(never)]
fn boxed<F>(make: impl FnOnce() -> F) -> Pin<Box<F>> {
    Box::pin(make())
}
