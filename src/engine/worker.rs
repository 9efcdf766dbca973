//! One thread's share of the apps, and the one request loop.

use std::cell::{Cell, RefCell, RefMut};
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;

use super::context::{WorkerContext, WorkerOutput};
use super::ledger::PendingWrite;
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
/// A worker that is awake for this much of a tick has no time to spare.
const SATURATED: f64 = 0.95;
const APPS_CONNECTING_AT_ONCE: usize = 16;

pub struct Worker {
    context: Arc<WorkerContext>,
    thread: Rc<AppThread>,
    router: Rc<Router>,
    /// Each app's number among the whole fleet.
    numbers: Vec<u32>,
    apps: Vec<AppSlot>,
    start: Cell<CachedInstant>,
    schedule: RefCell<Schedule>,
    recorder: RefCell<Recorder>,
    top_keys: RefCell<TopKeys>,
    slow_log: RefCell<SlowLog>,
    unpaid: UnpaidOrders,
    /// When the last tick closed, and how long the thread had been awake by then.
    awake: Cell<(CachedInstant, Duration)>,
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
        numbers: Vec<u32>,
        stats: UnboundedSender<(Tick, TickStats)>,
    ) -> Result<Self, client::Error> {
        let router =
            Router::new(context.cluster.clone(), context.encoder.clone(), context.made.clone());
        let thread = Rc::new(AppThread::new(context.fleet.clone(), router.clone()));
        let starting = stream::iter(&numbers).map(|&number| App::start(thread.clone(), number));
        let apps = starting
            .buffered(APPS_CONNECTING_AT_ONCE)
            .map_ok(|app| Rc::new(app.into()))
            .try_collect()
            .await?;
        let rules = Rules::new(&context.scenario, context.sliced);
        Ok(Self {
            recorder: Recorder::new(Ticks::new(&context.scenario.phases), rules, stats).into(),
            slow_log: RefCell::default(),
            top_keys: TopKeys::new(&context.encoder.keyspace).into(),
            schedule: Schedule::new(context.workload.clone(), &numbers, context.window).into(),
            unpaid: UnpaidOrders::new(&context),
            start: Cell::default(),
            awake: Cell::default(),
            context,
            thread,
            router,
            numbers,
            apps,
        })
    }

    /// Plays the phases from `start`, until every request has ended.
    pub async fn play(&self, start: CachedInstant) {
        self.start.set(start);
        self.thread.begin(start);
        let (mut tasks, mut alarm) = (Tasks::default(), clock::sleep_until(CachedInstant::NEVER));
        clock::sleep_until(start).await;
        self.awake.set((CachedInstant::now(), time_awake()));
        let serve = |request, tick| self.serve(request, tick);
        while poll_fn(|cx| self.poll_turn(cx, &mut tasks, serve, &mut alarm)).await {
            tokio::task::yield_now().await;
        }
    }

    /// Makes nothing more due.
    pub fn stop(&self) {
        self.schedule.borrow_mut().stop();
    }

    /// Restarts a share of the fleet, the lowest numbers first.
    pub fn restart(&self, share: Share) {
        let restarting =
            (share.fraction() * f64::from(self.context.scenario.apps.instances)).round().max(1.0);
        for (app, _) in self
            .apps
            .iter()
            .zip(&self.numbers)
            .filter(|&(_, &number)| f64::from(number) < restarting)
        {
            app.replace_with(|app| app.restart());
        }
    }

    /// Ends the work that requests left behind.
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
        }
    }

    /// The request loop. It is ready with true when it has used up its turn, and with false when
    /// the trial is over. Paced and flat-out phases differ only in what the schedule says is due.
    fn poll_turn<F: Future<Output = ()>>(
        &self,
        cx: &mut Context<'_>,
        tasks: &mut Tasks<F>,
        serve: impl Fn(Request, usize) -> F,
        alarm: &mut Sleep,
    ) -> Poll<bool> {
        let (start, most_tasks) = (self.start.get(), self.context.request_memory / size_of::<F>());
        let mut now = Duration::ZERO;
        for step in 0..STEPS_PER_TURN {
            if step % STEPS_PER_CLOCK_READING == 0 {
                now = CachedInstant::now() - start;
                // Answers must be taken up even while there is always another request due.
                let _ = tasks.poll_woken(cx);
            }
            let resumed = tasks.resume();
            if tasks.running() >= most_tasks {
                // What is due waits, as lag, rather than exhaust the machine's memory.
                if !resumed {
                    ready!(tasks.poll_woken(cx));
                }
                continue;
            }
            let next = self.schedule.borrow_mut().next(now);
            match next {
                Next::Due(request) => {
                    let tick = self.reach(request.due).begin();
                    tasks.start(|| serve(request, tick));
                }
                Next::TooLate(request, requests) => {
                    self.reach(request.due).unsent(&request, requests, now - request.due);
                    self.count_key(&request, requests);
                }
                _ if resumed || tasks.poll_woken(cx).is_ready() => {}
                Next::Wait(until) => {
                    ready!(alarm.poll_until(cx, start + until.min(self.reach(now).turns_at())));
                    now = CachedInstant::recent() - start;
                }
                Next::Done => {
                    drop(self.reach(now));
                    return if tasks.running() > 0 { Poll::Pending } else { Poll::Ready(false) };
                }
            }
        }
        Poll::Ready(true)
    }

    #[inline(always)]
    fn serve(&self, request: Request, tick: usize) -> impl Future<Output = ()> {
        let (app, began) = (self.apps[request.app].borrow().clone(), CachedInstant::recent());
        let write = request.write.then(|| self.context.ledger.begin(request.key));
        let mut job = Job { request, tick, app, began, write, timings: Timings::default() };
        async move {
            let outcome = job
                .app
                .serve(job.request.key, job.write.map(|write| write.version), &mut job.timings)
                .await;
            self.record(&job, outcome);
        }
    }

    #[inline(always)]
    fn record(&self, Job { request, tick, began, write, timings, .. }: &Job, outcome: Outcome) {
        let (key, ledger) = (request.key, &self.context.ledger);
        let (now, due) = (CachedInstant::recent(), self.start.get() + request.due);
        if let Some(write) = *write {
            ledger.end(key, write, outcome, timings, now);
        }
        let stale = match outcome {
            Ok(Served::Read(found)) => {
                found.version.and_then(|version| ledger.age(key, version, *began))
            }
            Ok(Served::Bought) => {
                self.unpaid.hold(
                    &self.thread,
                    &self.apps[request.app],
                    self.numbers[request.app],
                    request,
                );
                None
            }
            _ => None,
        };
        let completed =
            Completed { request, outcome, timings, lag: *began - due, latency: now - due, stale };
        self.recorder.borrow_mut().end(*tick, &completed);
        if self.count_key(request, 1) {
            self.slow_log.borrow_mut().record(self.numbers[request.app], &completed);
        }
        self.schedule.borrow_mut().release(request);
    }

    /// False in a warm-up, which leaves no trace.
    #[inline(always)]
    fn count_key(&self, request: &Request, requests: u64) -> bool {
        let counts = !self.context.scenario.phases[request.phase].warmup;
        if counts {
            self.top_keys.borrow_mut().count(request.key, requests);
        }
        counts
    }

    /// The recorder, at the tick of `time`. All that was due earlier has been picked up.
    #[inline(always)]
    fn reach(&self, time: Duration) -> RefMut<'_, Recorder> {
        let mut recorder = self.recorder.borrow_mut();
        while time >= recorder.turns_at() {
            recorder.turn(|tick, stats| self.close_tick(tick, stats));
        }
        recorder
    }

    fn close_tick(&self, tick: Tick, stats: &mut TickStats) -> bool {
        stats.traffic = self.router.take_traffic();
        stats.costs.invalidations = self.thread.take_invalidations();
        stats.origin =
            self.context.origin.as_ref().map(|origin| origin.take_usage()).unwrap_or_default();
        let (now, awake) = (CachedInstant::now(), time_awake());
        let (since, awake_before) = self.awake.replace((now, awake));
        self.context.scenario.phases[tick.phase].rate != Pace::Max
            && awake - awake_before > (now - since).mul_f64(SATURATED)
    }
}

fn time_awake() -> Duration {
    Handle::current().metrics().worker_total_busy_duration(0)
}
