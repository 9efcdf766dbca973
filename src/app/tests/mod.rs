//! Apps against a mock server, on virtual time. Times are in milliseconds, and a round trip to
//! Redis takes one.

mod memory;
mod purchase;
mod rebuild;
mod retry;
mod shedding;
mod threads;

use std::num::NonZeroU64;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::join_all;

use super::origin::Origin;
use super::{App, AppThread, Fleet, Outcome, Served, Timings};
use crate::base::runtime::CachedInstant;
use crate::base::runtime::paused::{block_on_paused, now_ms, sleep_until_ms};
use crate::client::mock::MockRedis;
use crate::workload::keyspace::Key;
use crate::workload::keyspace::tests::planned;

/// Four apps that serve one key. Redis starts empty.
struct Service {
    redis: MockRedis,
    origin: Option<Arc<Origin>>,
    apps: Vec<Rc<App>>,
    key: Key,
}

impl Service {
    /// `sections` is a scenario's `keys` and, if it has one, its `origin`.
    async fn start(sections: &str, mitigation: &str) -> Self {
        Self::with_apps("", sections, mitigation).await
    }

    /// `apps` has more settings for that section.
    async fn with_apps(apps: &str, sections: &str, mitigation: &str) -> Self {
        let (plan, keyspace) = planned(&format!(
            "{{{sections}, apps: {{instances: 4, pipeline: 100, {apps}}},
               phases: [{{duration: 10s, rate: 100}}], mitigations: [{mitigation}]}}"
        ));
        let keyspace = Arc::new(keyspace);
        let origin = match plan.scenario.origin.clone() {
            Some(settings) => Some(Arc::new(Origin::open(settings, &keyspace, &[]).await.unwrap())),
            None => None,
        };
        let redis = MockRedis::new(1);
        let fleet = Arc::new(Fleet::new(&plan, None, keyspace.clone(), origin.clone()));
        let thread = Rc::new(AppThread::new(fleet, redis.router(keyspace.clone()).await));
        thread.begin(CachedInstant::now());
        let apps = join_all((0..4).map(|number| App::start(thread.clone(), number))).await;
        let apps = apps.into_iter().map(Result::unwrap).collect();
        Self { redis, origin, apps, key: keyspace.key(0, 1) }
    }

    /// When the request ended, and how.
    async fn serve(&self, app: usize, write: Option<NonZeroU64>) -> (u64, Outcome) {
        let outcome = self.apps[app].serve(self.key, write, &mut Timings::default()).await;
        (now_ms(), outcome)
    }

    /// Twenty requests at once, five to each app, in the order in which they end.
    async fn burst(&self, write: Option<NonZeroU64>) -> Vec<(u64, Outcome)> {
        let mut ended = join_all((0..20).map(|request| self.serve(request % 4, write))).await;
        ended.sort_by_key(|&(ms, _)| ms);
        ended
    }
}

fn count(ended: &[(u64, Outcome)], expected: Outcome) -> usize {
    ended.iter().filter(|&&(_, outcome)| outcome == expected).count()
}
