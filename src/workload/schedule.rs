//! The requests of some of the apps, in the order that they are due.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rand_distr::Exp1;

use super::keyspace::Key;
use super::{Flow, Pacer, PhaseTraffic, Stream, Workload, stream};
use crate::scenario::Arrivals;

/// Of a backlog that is too late to send, one draw stands for `1 / BACKLOG_SAMPLES` of the rest.
const BACKLOG_SAMPLES: f64 = 32.0;
/// How far into its period, or a shorter phase, the first of `write_every` is due. Caches fill as a
/// phase begins, so a write at a round fraction would land as they expire and hide their staleness.
const FIRST_WRITE: f64 = 1.0 / 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    /// From the start of the trial.
    pub due: Duration,
    pub phase: usize,
    /// An index into the schedule's apps.
    pub app: usize,
    /// Counts the app's requests, from 1.
    pub number: u64,
    pub key: Key,
    pub write: bool,
    /// True under `rate: max`, where its end makes the app's next request due.
    pub closed_loop: bool,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Due(Request),
    /// This many requests, of which this is the first, are so late that they would have timed out.
    TooLate(Request, u64),
    /// Nothing is due before this time, unless a request ends.
    Wait(Duration),
    Done,
}

pub struct Schedule {
    workload: Arc<Workload>,
    apps: Vec<AppTraffic>,
    phase: usize,
    sources: Vec<Source>,
    /// The next arrival of each source, in nanoseconds.
    upcoming: BinaryHeap<Reverse<(u64, usize)>>,
    /// An app for each request that may start under `rate: max`.
    vacancies: VecDeque<usize>,
}

struct AppTraffic {
    number: u32,
    requests: u64,
    keys: Stream,
    cursors: Vec<usize>,
}

/// One app's part of one flow.
struct Source {
    app: usize,
    flow: Flow,
    pacer: Pacer,
    /// The fleet's count of arrivals when this app's next one is due.
    position: f64,
    /// Absent for even arrivals.
    gaps: Option<Stream>,
}

impl Source {
    #[inline]
    fn gap(&mut self) -> f64 {
        self.gaps.as_mut().map_or(1.0, |random| random.sample(Exp1))
    }
}

impl Schedule {
    /// `apps` are numbers from 0, among the whole fleet. Under `rate: max`, each keeps `window`
    /// requests going.
    pub fn new(workload: Arc<Workload>, apps: &[u32], window: usize) -> Self {
        let traffic = |&number: &u32| AppTraffic {
            number,
            requests: 0,
            keys: stream("keys", &[workload.seed, number.into()]),
            cursors: vec![number as usize; workload.groups.len()],
        };
        let window = if workload.phases.iter().any(|phase| phase.closed_loop) { window } else { 0 };
        let vacancies = (0..apps.len()).flat_map(|app| std::iter::repeat_n(app, window)).collect();
        let apps = apps.iter().map(traffic).collect();
        let (sources, upcoming) = Default::default();
        let mut schedule = Self { workload, apps, phase: 0, sources, upcoming, vacancies };
        schedule.begin_phase();
        schedule
    }

    #[inline(always)]
    pub fn next(&mut self, now: Duration) -> Next {
        loop {
            let Some(phase) = self.workload.phases.get(self.phase) else { return Next::Done };
            let PhaseTraffic { start, end, closed_loop, .. } = *phase;
            let arrival = self.upcoming.peek().map(|&Reverse((due, _))| Duration::from_nanos(due));
            match arrival {
                Some(due) if due <= now => return self.arrive(due, now),
                _ if closed_loop && now < start => return Next::Wait(start),
                _ if closed_loop && now < end => {
                    return match self.vacancies.pop_front() {
                        Some(app) => Next::Due(self.request(now, app, Flow::Mixed)),
                        None => Next::Wait(arrival.unwrap_or(end)),
                    };
                }
                Some(due) => return Next::Wait(due),
                None if now < end && self.phase + 1 == self.workload.phases.len() => {
                    return Next::Wait(end);
                }
                None => {
                    self.phase += 1;
                    self.begin_phase();
                }
            }
        }
    }

    /// Notes that `request` has ended.
    #[inline]
    pub fn release(&mut self, request: &Request) {
        if request.closed_loop {
            self.vacancies.push_back(request.app);
        }
    }

    /// Schedules no more requests.
    pub fn stop(&mut self) {
        self.phase = self.workload.phases.len();
    }

    fn begin_phase(&mut self) {
        self.sources.clear();
        let Some(phase) = self.workload.phases.get(self.phase) else { return };
        for (app, traffic) in self.apps.iter().enumerate() {
            for (index, &(flow, pacer)) in phase.flows.iter().enumerate() {
                let poisson =
                    phase.arrivals == Arrivals::Poisson && !matches!(flow, Flow::Writes(_));
                let gaps = poisson.then(|| {
                    let seed = self.workload.seed;
                    let app = traffic.number.into();
                    stream("arrivals", &[seed, app, self.phase as u64, index as u64])
                });
                let offset = match flow {
                    Flow::Writes(_) => FIRST_WRITE * pacer.total().min(1.0),
                    Flow::Mixed | Flow::Hot(_) => 0.5,
                };
                let position = f64::from(traffic.number) + offset;
                let mut source = Source { app, flow, pacer, position, gaps };
                if poisson {
                    source.position = source.gap() * f64::from(self.workload.apps);
                }
                if let Some(time) = pacer.time_of(source.position) {
                    self.upcoming.push(Reverse((phase.nanos_at(time), self.sources.len())));
                    self.sources.push(source);
                }
            }
        }
    }

    #[inline(always)]
    fn arrive(&mut self, due: Duration, now: Duration) -> Next {
        let phase = &self.workload.phases[self.phase];
        let fleet = f64::from(self.workload.apps);
        let mut first = self.upcoming.peek_mut().expect("an arrival is due");
        let source = &mut self.sources[first.0.1];
        // A generator that cannot keep up could not even draw its backlog one by one.
        let too_late = now - due > self.workload.request_timeout;
        let mut skipped = 0.0;
        if too_late {
            let horizon =
                (now - self.workload.request_timeout).min(phase.end).saturating_sub(phase.start);
            let backlog = (source.pacer.count_at(horizon) - source.position) / fleet;
            skipped = (backlog / BACKLOG_SAMPLES).floor().max(0.0);
        }
        source.position += (skipped + source.gap()) * fleet;
        match source.pacer.time_of(source.position) {
            Some(time) => {
                first.0.0 = phase.nanos_at(time);
                drop(first);
            }
            None => drop(PeekMut::pop(first)),
        }
        let Source { app, flow, .. } = *source;
        let request = self.request(due, app, flow);
        if too_late {
            self.apps[app].requests += skipped as u64;
            return Next::TooLate(request, 1 + skipped as u64);
        }
        Next::Due(request)
    }

    #[inline(always)]
    fn request(&mut self, due: Duration, app: usize, flow: Flow) -> Request {
        let workload = &*self.workload;
        let traffic = &mut self.apps[app];
        let phase = &workload.phases[self.phase];
        let (key, write) = match flow {
            Flow::Mixed => workload.draw(&phase.mix, &mut traffic.cursors, &mut traffic.keys),
            Flow::Hot(key) => (key, workload.draw_write(&phase.mix, key, &mut traffic.keys)),
            Flow::Writes(key) => (key, true),
        };
        traffic.requests += 1;
        let closed_loop = phase.closed_loop && flow == Flow::Mixed;
        Request { due, phase: self.phase, app, number: traffic.requests, key, write, closed_loop }
    }
}
