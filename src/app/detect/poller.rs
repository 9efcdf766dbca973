//! The loop of the detectors that poll the servers: one sample of each node per window.

use std::cell::RefCell;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::join_all;

use super::detector::{Detector, hits_in};
use super::sketch::busiest;
use crate::base::runtime::{CachedInstant, clock};
use crate::capture::probe::{Cost, Error, Probe};
use crate::client::{self, Cluster};
use crate::scenario::Threshold;
use crate::workload::keyspace::{Key, Keyspace};

/// How long a sample still running at the end of the trial gets to clean up its node.
const GRACE: Duration = Duration::from_secs(2);

/// Commands per second, as one node saw them.
pub type Rates = HashMap<Key, f64>;

#[derive(Debug, Default)]
pub struct Polled {
    pub cost: Cost,
    /// The first sample that a node refused. A node that is merely down does not count.
    pub refusal: Option<Error>,
}

pub struct Poller<'a> {
    pub detector: &'a Detector,
    pub keyspace: &'a Keyspace,
    pub threshold: Threshold,
    cluster: &'a Cluster,
    /// By node.
    rates: RefCell<Vec<Rates>>,
    refusal: RefCell<Option<Error>>,
}

impl<'a> Poller<'a> {
    pub fn new(
        detector: &'a Detector,
        cluster: &'a Cluster,
        keyspace: &'a Keyspace,
        threshold: Threshold,
    ) -> Self {
        Self {
            detector,
            keyspace,
            threshold,
            cluster,
            rates: RefCell::default(),
            refusal: RefCell::default(),
        }
    }

    /// Each node has its own loop and `State`, so a slow one delays no other.
    pub async fn run<State: Default>(
        &self,
        sample: impl AsyncFn(&Probe, &mut State) -> Result<Rates, Error>,
    ) -> Polled {
        let probes: Vec<_> = self.cluster.nodes().into_iter().map(Probe::new).collect();
        self.rates.replace(vec![Rates::default(); probes.len()]);
        tokio::select! {
            _ = join_all(probes.iter().map(|probe| self.poll_node(probe, &sample))) => {}
            () = async { self.detector.ended().await; tokio::time::sleep(GRACE).await } => {}
        }
        Polled { cost: probes.iter().map(Probe::cost).sum(), refusal: self.refusal.take() }
    }

    async fn poll_node<State: Default>(
        &self,
        probe: &Probe,
        sample: &impl AsyncFn(&Probe, &mut State) -> Result<Rates, Error>,
    ) {
        let mut next = self.detector.started().await;
        let mut state = State::default();
        while clock::before(next, self.detector.ended()).await.is_none() {
            next = CachedInstant::now() + self.threshold.window;
            let is_primary = self.cluster.primaries().iter().any(|node| node.id == probe.node.id);
            let rates = if is_primary || self.cluster.reads_replicas() {
                sample(probe, &mut state).await.unwrap_or_else(|error| self.failed(error))
            } else {
                Rates::default()
            };
            self.rates.borrow_mut()[probe.node.id] = rates;
            self.publish();
        }
    }

    fn failed(&self, error: Error) -> Rates {
        use client::Error::{Unanswered, Unreachable};
        if !matches!(error, Error::Redis(Unanswered { .. } | Unreachable { .. })) {
            self.refusal.borrow_mut().get_or_insert(error);
        }
        Rates::default()
    }

    fn publish(&self) {
        let mut sums = Rates::default();
        for (&key, rate) in self.rates.borrow().iter().flatten() {
            *sums.entry(key).or_default() += rate;
        }
        let hot = busiest(sums, hits_in(self.threshold, Duration::from_secs(1)));
        self.detector.hot_set.publish(hot, &self.detector.change_log);
    }

    /// Runs a sample that needs no clean-up, so it can be dropped when the trial ends.
    pub async fn until_end(
        &self,
        sample: impl Future<Output = Result<Rates, Error>>,
    ) -> Result<Rates, Error> {
        tokio::select! {
            () = self.detector.ended() => Ok(Rates::default()),
            rates = sample => rates,
        }
    }
}
