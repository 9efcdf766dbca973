//! A request in the trial of a real service.

use std::cell::Cell;

use super::Worker;
use crate::base::runtime::CachedInstant;
use crate::engine::context::WorkerContext;
use crate::service::Caller;
use crate::workload::Request;

pub(super) struct RealService {
    caller: Caller,
    /// Whether some writes have no route, so that an app makes them, as another service would.
    pub has_direct_writes: bool,
    pub direct_writes: Cell<u64>,
    /// Those that the service acknowledged.
    pub writes: Cell<u64>,
}

impl RealService {
    pub fn new(context: &WorkerContext) -> Option<Self> {
        let WorkerContext { scenario, sites, encoder, ledger, .. } = context;
        let mut groups = scenario.keys.iter().enumerate();
        (!sites.is_empty()).then(|| Self {
            caller: Caller::new(sites, encoder.keyspace.clone(), scenario.patience()),
            has_direct_writes: groups
                .any(|(index, group)| ledger.is_written(index) && group.route(true).is_none()),
            direct_writes: Cell::default(),
            writes: Cell::default(),
        })
    }
}

impl Worker {
    pub(super) fn call(
        &self,
        service: &RealService,
        request: Request,
        tick: usize,
    ) -> impl Future<Output = ()> {
        let mut job = self.pick_up(request, tick);
        async move {
            let Request { key, write, app, .. } = job.request;
            let version = job.write.map(|write| write.version);
            if let Some(route) = self.context.encoder.keyspace.group(key).route(write) {
                let app = self.app_numbers[app];
                let outcome =
                    service.caller.call(app, route, (key, version), &mut job.timings).await;
                service.writes.update(|writes| writes + u64::from(write && outcome.is_ok()));
                return self.record(&job, outcome);
            }
            // It is not the service's request, so only the ledger hears of it.
            let outcome = Box::pin(job.app.serve(key, version, &mut job.timings)).await;
            if let Some(write) = job.write {
                self.end_write(&job, write, outcome, CachedInstant::recent());
            }
            service.direct_writes.update(|writes| writes + 1);
            self.recorder.borrow_mut().leave_out(tick);
            self.schedule.borrow_mut().release(&job.request);
        }
    }
}
