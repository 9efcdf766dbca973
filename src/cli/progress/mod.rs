//! What a run says on stderr while it plays: a live view on a terminal, plain lines elsewhere.

mod frame;
mod reading;
mod screen;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use frame::Frame;
use reading::Reading;
use screen::Screen;

use super::output::note;
use crate::report::plain;
use crate::results::Trial;
use crate::results::figures::{millis, percent, rate};
use crate::scenario::{TrialPlan, hide_passwords};
use crate::trial::{Event, Pulse};

/// The live view's figures cover this many ticks: steady enough to read, yet quick to move.
const LIVE_TICKS: usize = 5;
/// A phase gets one plain line, and a long one gets another this often.
const LINE_EVERY: Duration = Duration::from_secs(30);

pub struct Progress {
    /// None with `--quiet`.
    screen: Option<Screen>,
    /// The ticks that the next figures will cover, all of one phase.
    recent: RefCell<VecDeque<Reading>>,
}

impl Progress {
    pub fn new(quiet: bool) -> std::io::Result<Self> {
        Ok(Self { screen: (!quiet).then(Screen::open).transpose()?, recent: RefCell::default() })
    }

    pub fn measuring(&self) {
        self.say("Measuring 1x, what one node can serve".into());
    }

    pub fn measured(&self, capacity: Option<f64>) {
        capacity.into_iter().for_each(|capacity| self.say(format!("1x = {}", rate(capacity))));
    }

    pub fn begin(&self, index: usize, trials: usize, plan: &TrialPlan) {
        self.say(format!("[{}/{trials}] {}", index + 1, label(plan)));
    }

    pub fn observe(&self, event: Event<'_>, capacity: Option<f64>) {
        if let Event::Waiting(what) = event {
            // It explains a delay, so even `--quiet` shows it.
            let line = format!(
                "Waiting for {what}. What was measured is saved; Ctrl-C twice leaves at once."
            );
            self.screen.as_ref().map_or_else(|| note(&line), |screen| screen.say(plain(&line)));
        }
        let Some(screen) = &self.screen else { return };
        match event {
            Event::Preparing(_) => {
                self.recent.take();
                screen.show(Frame::Preparing);
            }
            Event::Pulse(pulse) => self.pulse(screen, pulse, capacity),
            Event::Measured(_) => screen.show(Frame::Blank),
            Event::Waiting(_) => {}
        }
    }

    pub fn played(&self, trial: &Trial) {
        self.screen.iter().for_each(|screen| screen.show(Frame::Blank));
        if let Some(success) = trial.total.success() {
            let p99 = trial.total.latency_ms.p99.map_or("-".into(), millis);
            self.detail(format!("in all: {} served, p99 {p99}", percent(success)));
        }
    }

    /// A line about the trial that is playing. It stays, above the live view.
    pub fn detail(&self, line: String) {
        self.say(format!("      {line}"));
    }

    pub fn say(&self, line: String) {
        if let Some(screen) = &self.screen {
            screen.say(plain(&line));
        }
    }

    fn pulse(&self, screen: &Screen, pulse: Pulse<'_>, capacity: Option<f64>) {
        let mut recent = self.recent.borrow_mut();
        recent.push_back(Reading::of(pulse));
        let phases = &pulse.plan.scenario.phases[..=pulse.tick.phase];
        let ends_phase =
            pulse.tick.end == phases.iter().map(|phase| phase.duration).sum::<Duration>();
        if screen.is_live() {
            screen.show(Frame::Playing(Reading::sum(&*recent).figures(pulse, capacity)));
            if ends_phase {
                recent.clear();
            } else if recent.len() == LIVE_TICKS {
                recent.pop_front();
            }
        } else {
            let stretch = Reading::sum(&std::mem::take(&mut *recent));
            if ends_phase || stretch.length >= LINE_EVERY {
                self.detail(stretch.figures(pulse, capacity).line());
            } else {
                recent.push_back(stretch);
            }
        }
    }
}

/// A trial's name as the report gives it, with the swept value if there is one.
pub fn label(plan: &TrialPlan) -> String {
    let (name, swept) = (plan.mitigation.name.clone(), plan.swept.as_deref().map(hide_passwords));
    Trial { name, swept, ..Trial::default() }.label()
}
