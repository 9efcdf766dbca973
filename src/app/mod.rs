//! One simulated instance of the user's service: its read path and its write path, with one file
//! per mitigation. It returns an outcome and records nothing.
//!
//! Thousands of requests are in flight at once, so the size of their futures decides whether they
//! fit the CPU's cache. Rare paths are boxed, and the common one returns `async move` blocks.

#![allow(clippy::manual_async_fn, reason = "an `async fn` stores each of its arguments twice")]

mod bloom_filter;
mod cache_aside;
mod call;
mod circuit_breaker;
pub mod detect;
mod edge_cache;
mod fleet;
mod invalidation;
mod l1_cache;
mod local_quota;
pub mod origin;
mod outcome;
mod purchase;
mod quota;
mod rate_limit;
mod read;
mod rebuild;
mod replicas;
mod retry;
mod safety_expiry;
mod single_flight;
mod store;
#[cfg(test)]
mod tests;
mod threads;
mod ttl_cache;
mod ttl_jitter;
mod write;

use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use circuit_breaker::Breakers;
use detect::DetectorHandle;
pub use fleet::{AppThread, Fleet};
use foldhash::{HashMap, HashSet};
pub use invalidation::subscribe_command;
use l1_cache::L1Cache;
pub use outcome::{Found, Outcome, RequestError, Served, Source, Timings};
use quota::Quota;
use rand::RngExt;
use rate_limit::RateLimit;
use single_flight::Flights;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
pub use ttl_jitter::lifetime;

use crate::base::runtime::CachedInstant;
use crate::client::{self, Client, Op, Script};
use crate::scenario::{Group, Invalidate, Kind, Mechanism, Purchase, Rebuild, TrialPlan};
use crate::workload::keyspace::{Key, Keyspace, RedisKey};
use crate::workload::{Stream, stream};

pub struct App {
    /// Its index in the fleet.
    number: u32,
    thread: Rc<AppThread>,
    fleet: Arc<Fleet>,
    keyspace: Arc<Keyspace>,
    client: Client,
    random: RefCell<Stream>,
    /// What its requests end with, once it has crashed or the trial has given up on them.
    halted: Cell<Option<&'static RequestError>>,
    /// `apps.workers`: one permit for each request that it handles at a time.
    threads: Option<Semaphore>,
    /// Tasks that run for as long as the app does.
    listeners: RefCell<JoinSet<()>>,
    detector: DetectorHandle,
    l1_cache: Option<L1Cache>,
    flights: Option<Flights>,
    rate_limit: Option<RateLimit>,
    breakers: Option<Breakers>,
    /// The keys that it is refreshing in the background.
    refreshing: RefCell<HashSet<Key>>,
    /// When to try each empty bucket again.
    empty_buckets: RefCell<HashMap<RedisKey, CachedInstant>>,
    quotas: RefCell<HashMap<Key, Rc<Quota>>>,
}

impl App {
    /// Starts with open connections, if its client is eager.
    pub async fn start(thread: Rc<AppThread>, number: u32) -> Result<Rc<Self>, client::Error> {
        let app = Self::new(thread, number);
        app.client.connect().await?;
        app.listen(app.subscribe().await?);
        app.l1_cache.iter().for_each(|cache| cache.prewarm(app.keyspace(), &app.detector));
        Ok(app)
    }

    /// Crashes, and returns the cold instance that replaces it. Requests in flight fail.
    pub fn restart(&self) -> Rc<Self> {
        self.halt(&RequestError::Failed("app restarted"));
        let app = Self::new(self.thread.clone(), self.number);
        if let Some((old, new)) = self.l1_cache.as_ref().zip(app.l1_cache.as_ref()) {
            new.peak_bytes.set(old.peak_bytes.get());
        }
        app.listen(Vec::new());
        app
    }

    /// Times out the requests that are still waiting.
    pub fn give_up(&self) {
        self.halt(&RequestError::Timeout);
    }

    /// Does what an orderly shutdown would, once its requests have ended.
    pub async fn shut_down(&self) {
        self.return_quotas().await;
    }

    /// The most bytes that it, or an instance that it replaced, held in L1 and its Bloom filter.
    pub fn memory(&self) -> u64 {
        let cached = self.l1_cache.as_ref().map_or(0, |cache| cache.peak_bytes.get());
        cached + self.fleet.bloom_filter.as_ref().map_or(0, |filter| filter.bytes())
    }

    /// Serves one request: a read, or a write of the given version.
    #[inline]
    pub fn serve(
        self: &Rc<Self>,
        key: Key,
        write: Option<NonZeroU64>,
        timings: &mut Timings,
    ) -> impl Future<Output = Outcome> {
        async move {
            let edge = self.gate(&self.fleet.edge_cache).filter(move |_| write.is_none());
            if let Some(found) = edge.and_then(move |edge| edge.get(key)) {
                return Ok(Served::Read(found));
            }
            self.detector.note_request(key);
            let _thread = match &self.threads {
                Some(threads) => Some(
                    boxed(|| self.acquire_thread(threads, key, write.is_some(), timings)).await?,
                ),
                None => None,
            };
            loop {
                let outcome = match write {
                    Some(version) => self.write(key, version.get(), timings).await,
                    None => self.read(key, timings).await.map(Served::Read),
                };
                self.check_alive()?;
                if outcome == Err(RequestError::Shed) && !timings.did_nothing() {
                    return Err(RequestError::REFUSED_LATE);
                }
                if let (Some(edge), Ok(Served::Read(found))) = (edge, outcome) {
                    edge.fill(key, found);
                }
                let Some(backoff) = self.retry_backoff(outcome, timings.retries) else {
                    return outcome;
                };
                timings.retries += 1;
                boxed(|| self.pause_before_retry(key, backoff)).await;
            }
        }
    }

    /// Connects when it first has to.
    pub fn new(thread: Rc<AppThread>, number: u32) -> Rc<Self> {
        let Fleet { seed, apps, mitigation, capacity, gated_time, .. } = &*thread.fleet;
        let settings = client::Settings::of_app(apps, number);
        Rc::new(Self {
            number,
            fleet: thread.fleet.clone(),
            keyspace: thread.fleet.keyspace.clone(),
            client: Client::new(thread.router.clone(), settings),
            random: stream("app", &[*seed, number.into()]).into(),
            halted: Cell::default(),
            threads: apps.workers.map(|workers| Semaphore::new(workers as usize)),
            listeners: RefCell::default(),
            detector: DetectorHandle::new(thread.fleet.detector.clone()),
            l1_cache: mitigation.l1_cache.map(L1Cache::new),
            flights: mitigation.single_flight.then(Flights::default),
            rate_limit: mitigation
                .rate_limit
                .map(|limit| RateLimit::new(limit, number, apps.instances, *capacity, *gated_time)),
            breakers: mitigation.circuit_breaker.map(Breakers::new),
            refreshing: RefCell::default(),
            empty_buckets: RefCell::default(),
            quotas: RefCell::default(),
            thread,
        })
    }

    fn halt(&self, error: &'static RequestError) {
        self.halted.set(Some(error));
        self.listeners.borrow_mut().abort_all();
        self.client.close();
    }

    /// A crashed app has no connections, sends no queries and serves no requests.
    #[inline]
    fn check_alive(&self) -> Result<(), RequestError> {
        self.halted.get().map_or(Ok(()), |&error| Err(error))
    }

    /// `gate`, once the gates are switched on.
    #[inline]
    fn gate<'a, T>(&self, gate: &'a Option<T>) -> Option<&'a T> {
        gate.as_ref().filter(|_| CachedInstant::recent() >= self.thread.gates_from.get())
    }

    #[inline]
    fn keyspace(&self) -> &Keyspace {
        &self.keyspace
    }

    /// A uniform random number from 0 to 1.
    #[inline]
    fn uniform(&self) -> f64 {
        self.random.borrow_mut().random()
    }

    /// One of `0..choices`.
    #[inline]
    fn pick(&self, choices: u16) -> u16 {
        if choices == 1 { 0 } else { self.random.borrow_mut().random_range(0..choices) }
    }
}

/// One of each command that apps send for a key of `group`, except a string's SET and UNLINK.
/// The preflight tries them.
pub fn commands(plan: &TrialPlan, group: &Group) -> Vec<Op> {
    let read = if group.kind == Kind::Custom { Op::Read } else { Op::Get };
    if plan.scenario.redis.read_only {
        return vec![read];
    }
    let expire = Op::Expire(Duration::from_secs(60).into());
    let take = Op::Run(Script::Take, 1);
    let give_back = Op::Run(Script::GiveBack, 1);
    let mut ops = vec![read];
    match (group.kind, plan.mitigation.purchase) {
        (Kind::String, _) => ops.extend(group.ttl.map(|_| expire)),
        (Kind::Counter, _) => ops.extend([expire, Op::Incr]),
        (Kind::Custom, _) => {
            ops.extend([expire].into_iter().chain(group.write.as_ref().map(|_| Op::Write)))
        }
        (Kind::Stock, Purchase::Naive) => {
            ops.extend([expire, Op::Decr].into_iter().chain(group.unpaid.map(|_| give_back)))
        }
        (Kind::Stock, Purchase::Lua) => ops.extend([take, give_back]),
        (Kind::Stock, Purchase::LocalQuota { .. }) => ops.extend([expire, take, give_back]),
    }
    ops.extend(plan.mitigation.mechanisms().filter_map(|mechanism| {
        match mechanism {
            Mechanism::L1Cache(cache) => {
                (cache.invalidate == Invalidate::Pubsub).then_some(Op::Announce)
            }
            Mechanism::Rebuild(how) => (group.kind == Kind::String && how != Rebuild::EarlyRefresh)
                .then_some(Op::Run(Script::Unlock, 0)),
            Mechanism::EdgeCache(_)
            | Mechanism::BloomFilter(_)
            | Mechanism::SingleFlight
            | Mechanism::RateLimit(_)
            | Mechanism::TtlJitter(_)
            | Mechanism::Scattering(_)
            | Mechanism::Buckets(_)
            | Mechanism::SplitValue(_)
            | Mechanism::Purchase(_)
            | Mechanism::Replicas(_)
            | Mechanism::CircuitBreaker(_) => None,
        }
    }));
    ops
}

/// Keeps a rare path's future out of the common one, and out of its stack frame.
#[inline(never)]
fn boxed<F>(make: impl FnOnce() -> F) -> Pin<Box<F>> {
    Box::pin(make())
}
