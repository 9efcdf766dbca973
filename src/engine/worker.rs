//! A worker: one generator thread, with its share of the apps and the request loop.

mod service;

use std::cell::{Cell, RefCell, RefMut};
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use service::RealService;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::coop::unconstrained;

use super::context::{WorkerContext, WorkerOutput};
use super::ledger::{Check, PendingWrite};
use super::stats::{Completed, Recorder, Rules, SlowLog, Tick, TickStats, Ticks, TopKeys};
use super::unpaid::{AppSlot, UnpaidOrders};
use crate::app::{App, AppThread, Outcome, Served, Timings};
use crate::base::runtime::CachedInstant;
use crate::base::runtime::clock::{self, Sleep};
use crate::base::runtime::tasks::Tasks;
use crate::base::units::Share;
use crate::client::{self, Router};
use crate::scenario::Pace;
use crate::workload::{Next, Request, Schedule};

/// The most steps of the loop before the connections get their turn.
const STEPS_PER_TURN: usize = 1024;
const STEPS_PER_CLOCK_READING: usize = 64;
/// A worker that is busy for this share of a tick is saturated.
const SATURATED: f64 = 0.95;
const APPS_CONNECTING_AT_ONCE: usize = 16;

pub struct Worker {
    context: Arc<WorkerContext>,
    thread: Rc<AppThread>,
    router: Rc<Router>,
    /// Each app's number among the whole fleet.
    app_numbers: Vec<u32>,
    apps: Vec<AppSlot>,
    start: Cell<CachedInstant>,
    schedule: RefCell<Schedule>,
    recorder: RefCell<Recorder>,
    top_keys: RefCell<TopKeys>,
    slow_log: RefCell<SlowLog>,
    unpaid: UnpaidOrders,
    service: Option<RealService>,
    /// When the last tick closed, and how long the thread had been busy by then.
    busy: Cell<(CachedInstant, Duration)>,
}

/// A request that has been picked up.
struct Job {
    request: Request,
    tick: usize,
    app: Rc<App>,
    began: CachedInstant,
    write: Option<PendingWrite>,
    timings: Timings,
}

impl Worker {
    pub async fn connect(
        context: Arc<WorkerContext>,
        app_numbers: Vec<u32>,
        stats: UnboundedSender<(Tick, TickStats)>,
    ) -> Result<Self, client::Error> {
        let router =
            Router::new(context.cluster.clone(), context.encoder.clone(), context.made.clone());
        let thread = Rc::new(AppThread::new(context.fleet.clone(), router.clone()));
        let service = RealService::new(&context);
        let start = async |&number| match &service {
            Some(service) if !service.has_direct_writes => Ok(App::new(thread.clone(), number)),
            _ => App::start(thread.clone(), number).await,
        };
        let starting = stream::iter(&app_numbers).map(start);
        let apps = starting
            .buffered(APPS_CONNECTING_AT_ONCE)
            .map_ok(|app| Rc::new(app.into()))
            .try_collect()
            .await?;
        let rules = Rules::new(&context.scenario, &context.encoder.keyspace, context.sliced);
        Ok(Self {
            recorder: Recorder::new(Ticks::new(&context.scenario.phases), rules, stats).into(),
            slow_log: RefCell::default(),
            top_keys: TopKeys::new(&context.encoder.keyspace).into(),
            schedule: Schedule::new(context.workload.clone(), &app_numbers, context.window).into(),
            unpaid: UnpaidOrders::new(&context),
            service,
            start: Cell::default(),
            busy: Cell::default(),
            context,
            thread,
            router,
            app_numbers,
            apps,
        })
    }

    /// Runs the phases from `start`, until every request has ended.
    pub async fn run(&self, start: CachedInstant) {
        self.start.set(start);
        self.thread.begin(start);
        clock::sleep_until(start).await;
        self.busy.set((CachedInstant::now(), busy_time()));
        match &self.service {
            None => self.drive(|request, tick| self.serve(request, tick)).await,
            // Requests poll their own sockets, and a turn has its own bound.
            Some(service) => {
                unconstrained(self.drive(|request, tick| self.call(service, request, tick))).await
            }
        }
    }

    async fn drive<F: Future<Output = ()>>(&self, serve: impl Fn(Request, usize) -> F + Copy) {
        let mut tasks = Tasks::default();
        let mut alarm = clock::sleep_until(CachedInstant::NEVER);
        while poll_fn(|cx| self.poll_turn(cx, &mut tasks, serve, &mut alarm)).await {
            tokio::task::yield_now().await;
        }
    }

    /// Starts no more requests.
    pub fn stop(&self) {
        self.schedule.borrow_mut().stop();
    }

    /// Times out the requests that are still waiting for Redis.
    pub fn give_up(&self) {
        self.apps.iter().for_each(|app| app.borrow().give_up());
    }

    /// Restarts a share of the modelled fleet, the lowest numbers first.
    pub fn restart(&self, share: Share) {
        let restarting = share.of(self.context.scenario.apps.instances);
        for (app, &number) in self.apps.iter().zip(&self.app_numbers) {
            if number < restarting && self.service.is_none() {
                app.replace_with(|app| app.restart());
            }
        }
    }

    /// Finishes the background tasks that requests started.
    pub async fn wind_down(&self) {
        self.unpaid.stop();
        let apps: Vec<_> = self.apps.iter().map(|app| app.borrow().clone()).collect();
        join_all(apps.iter().map(|app| app.shut_down())).await;
        self.thread.finish_background_tasks().await;
    }

    pub fn finish(&self) -> WorkerOutput {
        let after_last_tick =
            self.recorder.borrow_mut().finish(|tick, stats| self.close_tick(tick, stats));
        let app_bytes = self.apps.iter().map(|app| app.borrow().memory()).max().unwrap_or(0);
        WorkerOutput {
            after_last_tick,
            top_keys: self.top_keys.borrow().clone(),
            slow_log: self.slow_log.take(),
            app_bytes,
            service_writes: self.service.as_ref().map_or(0, |it| it.writes.get()),
            direct_writes: self.service.as_ref().map_or(0, |it| it.direct_writes.get()),
        }
    }

    /// One turn of the request loop. Ready with true when the turn is used up, and with false when
    /// the trial is over.
    ///
    /// It is polled by hand for speed. A tokio task per request would cost an allocation and a trip
    /// through the scheduler. Here a request is a future in a reused slot of `tasks`, polled as
    /// soon as it starts, so one that needs no I/O, such as an L1 hit, ends within its step.
    ///
    /// Each step does this, in order:
    ///
    /// 1. Every [`STEPS_PER_CLOCK_READING`] steps, reads the clock and collects the requests that
    ///    were woken by a reply or a timeout.
    /// 2. Resumes one woken request, so that neither replies nor arrivals starve the other.
    /// 3. Stops there if the requests in flight have used up their memory.
    /// 4. Asks the schedule what is due, and starts it, or counts it as unsent if it is too late.
    /// 5. With nothing due and nothing woken, sleeps until the next arrival, the end of the tick
    ///    or a wake. Once the schedule is done, it waits only for the requests in flight.
    ///
    /// The connections are tokio tasks on this thread, so they send and read only while the loop
    /// sleeps or between turns. Open-loop and `rate: max` phases differ only in what is due.
    fn poll_turn<F: Future<Output = ()>>(
        &self,
        cx: &mut Context<'_>,
        tasks: &mut Tasks<F>,
        serve: impl Fn(Request, usize) -> F,
        alarm: &mut Sleep,
    ) -> Poll<bool> {
        let start = self.start.get();
        let max_tasks = self.context.request_memory / size_of::<F>();
        let mut now = Duration::ZERO;
        for step in 0..STEPS_PER_TURN {
            if step % STEPS_PER_CLOCK_READING == 0 {
                now = CachedInstant::now() - start;
                // Replies must be handled even while there is always another request due.
                let _ = tasks.poll_woken(cx);
            }
            let resumed = tasks.resume();
            if tasks.running() >= max_tasks {
                // What is due waits, as lag, rather than exhaust the machine's memory.
                if !resumed {
                    ready!(tasks.poll_woken(cx));
                }
                continue;
            }
            let next = self.schedule.borrow_mut().next(now);
            match next {
                Next::Due(request) => {
                    let tick = self.recorder_at(request.due).begin();
                    tasks.start(|| serve(request, tick));
                }
                Next::TooLate(request, requests) => {
                    self.recorder_at(request.due).unsent(&request, requests, now - request.due);
                    self.count_key(&request, requests);
                }
                _ if resumed || tasks.poll_woken(cx).is_ready() => {}
                Next::Wait(until) => {
                    ready!(
                        alarm.poll_until(cx, start + until.min(self.recorder_at(now).tick_end()))
                    );
                    now = CachedInstant::recent() - start;
                }
                Next::Done => {
                    drop(self.recorder_at(now));
                    return if tasks.running() > 0 { Poll::Pending } else { Poll::Ready(false) };
                }
            }
        }
        Poll::Ready(true)
    }

    #[inline(always)]
    fn pick_up(&self, request: Request, tick: usize) -> Job {
        let app = self.apps[request.app].borrow().clone();
        let began = CachedInstant::recent();
        let write = request.write.then(|| self.context.ledger.begin(request.key));
        Job { request, tick, app, began, write, timings: Timings::default() }
    }

    #[inline(always)]
    fn serve(&self, request: Request, tick: usize) -> impl Future<Output = ()> {
        let mut job = self.pick_up(request, tick);
        async move {
            let outcome = job
                .app
                .serve(job.request.key, job.write.map(|write| write.version), &mut job.timings)
                .await;
            self.record(&job, outcome);
        }
    }

    #[inline(always)]
    fn record(&self, job: &Job, outcome: Outcome) {
        let Job { request, tick, began, write, timings, .. } = job;
        let now = CachedInstant::recent();
        let due = self.start.get() + request.due;
        let check = match (*write, outcome) {
            (Some(write), _) => self.end_write(job, write, outcome, now),
            (None, Ok(Served::Read(found))) => {
                self.context.ledger.read(request.key, found, *began, self.context.sliced)
            }
            (None, _) => Check::default(),
        };
        let completed =
            Completed { request, outcome, timings, lag: *began - due, latency: now - due, check };
        self.recorder.borrow_mut().end(*tick, &completed);
        if self.count_key(request, 1) {
            self.slow_log.borrow_mut().record(self.app_numbers[request.app], &completed);
        }
        self.schedule.borrow_mut().release(request);
    }

    fn end_write(
        &self,
        job: &Job,
        write: PendingWrite,
        outcome: Outcome,
        now: CachedInstant,
    ) -> Check {
        let Job { ref request, ref app, mut timings, .. } = *job;
        let slot = &self.apps[request.app];
        // An app that crashes may lose an answer that had already reached it.
        if outcome.is_err() && timings.commands > 0 && !Rc::ptr_eq(app, &slot.borrow()) {
            timings.unknown = timings.unknown.max(1);
        }
        let check = self.context.ledger.end(request.key, write, outcome, &timings, now);
        if outcome == Ok(Served::Bought) && self.service.is_none() {
            self.unpaid.hold(&self.thread, slot, self.app_numbers[request.app], request);
        }
        check
    }

    /// Counts towards the top keys. In a warm-up it counts nothing, and returns false.
    #[inline(always)]
    fn count_key(&self, request: &Request, requests: u64) -> bool {
        let counts = !self.context.scenario.phases[request.phase].warmup;
        if counts {
            self.top_keys.borrow_mut().count(request.key, requests);
        }
        counts
    }

    /// Advances the recorder to the tick of `time`. All that was due earlier has been picked up.
    #[inline(always)]
    fn recorder_at(&self, time: Duration) -> RefMut<'_, Recorder> {
        let mut recorder = self.recorder.borrow_mut();
        while time >= recorder.tick_end() {
            recorder.advance(|tick, stats| self.close_tick(tick, stats));
        }
        recorder
    }

    /// Adds the per-tick counters to `stats`, and returns whether this worker was saturated.
    fn close_tick(&self, tick: Tick, stats: &mut TickStats) -> bool {
        stats.traffic = self.router.take_traffic();
        stats.costs.invalidations = self.thread.take_invalidations();
        stats.origin =
            self.context.origin.as_ref().map(|origin| origin.take_usage()).unwrap_or_default();
        let now = CachedInstant::now();
        let busy = busy_time();
        let (since, busy_before) = self.busy.replace((now, busy));
        self.context.scenario.phases[tick.phase].rate != Pace::Max
            && busy - busy_before > (now - since).mul_f64(SATURATED)
    }
}

fn busy_time() -> Duration {
    Handle::current().metrics().worker_total_busy_duration(0)
}
