//! The slowest requests.

use std::time::Duration;

use super::rules::Completed;
use crate::app::{Outcome, RequestError, Timings};
use crate::results::SlowRequest;
use crate::workload::Request;
use crate::workload::keyspace::Keyspace;

const SLOWEST: usize = 20;

#[derive(Clone, Copy, Debug)]
struct Slow {
    /// From 0, among the whole fleet.
    app: u32,
    request: Request,
    /// A wrong answer stands as an error.
    outcome: Outcome,
    timings: Timings,
    latency: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct SlowLog {
    /// Slowest first.
    slowest: Vec<Slow>,
    /// The latency that a request must exceed to be kept.
    threshold: Duration,
}

impl SlowLog {
    #[inline]
    pub fn record(&mut self, app: u32, completed: &Completed<'_>) {
        if completed.latency > self.threshold && completed.outcome != Err(RequestError::Shed) {
            let &Completed { request: &request, outcome, timings: &timings, latency, .. } =
                completed;
            let wrong = completed.check.wrong;
            let outcome = wrong.map_or(outcome, |wrong| Err(RequestError::Failed(wrong.as_str())));
            self.keep(Slow { app, request, outcome, timings, latency });
        }
    }

    pub fn add(&mut self, other: &Self) {
        other.slowest.iter().for_each(|&slow| self.keep(slow));
    }

    pub fn list(&self, keyspace: &Keyspace) -> Vec<SlowRequest> {
        let ms = |time: Duration| time.as_micros() as f64 / 1e3;
        let describe = |&Slow { app, request, outcome, timings, latency }: &Slow| SlowRequest {
            id: format!("app-{}/{}", app + 1, request.number),
            key: keyspace.label(request.key),
            hot: request.key.is_hot(),
            write: request.write,
            due_s: request.due.as_secs_f64(),
            outcome: match outcome {
                Ok(_) => "ok",
                Err(error) if error.is_timeout() => "timed out",
                Err(_) => "failed",
            }
            .into(),
            latency_ms: ms(latency),
            limiter_ms: ms(timings.limiter.get()),
            pool_ms: ms(timings.pool.get()),
            redis_ms: ms(timings.redis.get()),
            lock_ms: ms(timings.lock.get()),
            origin_ms: ms(timings.origin.get()),
        };
        self.slowest.iter().map(describe).collect()
    }

    #[cold]
    fn keep(&mut self, slow: Slow) {
        self.slowest
            .insert(self.slowest.partition_point(|kept| kept.latency >= slow.latency), slow);
        self.slowest.truncate(SLOWEST);
        self.threshold =
            self.slowest.get(SLOWEST - 1).map_or(Duration::ZERO, |fastest| fastest.latency);
    }
}
