//! A run's progress, on stderr: a live view on a terminal, plain lines elsewhere.

mod frame;
mod reading;
mod screen;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use frame::Frame;
use reading::Reading;
pub use reading::node_names;
use screen::Screen;

use super::output::note;
use crate::base::figures::{digits, millis, percent, rate};
use crate::base::text::plain;
use crate::results::Trial;
use crate::run::{Event, TickEnded};
use crate::scenario::TrialPlan;

/// The live view's figures cover this many ticks: steady enough to read, yet quick to move.
const LIVE_TICKS: usize = 5;
/// A phase gets one plain line, and a long one gets another this often.
const LINE_EVERY: Duration = Duration::from_secs(30);

pub struct Progress {
    /// None with `--quiet`.
    screen: Option<Screen>,
    /// The ticks that the next figures will cover, all of one phase.
    recent: RefCell<VecDeque<Reading>>,
    /// Whether the trial that is running has been saved.
    saved: Cell<bool>,
}

impl Progress {
    pub fn new(quiet: bool) -> std::io::Result<Self> {
        Ok(Self {
            screen: (!quiet).then(Screen::open).transpose()?,
            recent: RefCell::default(),
            saved: Cell::default(),
        })
    }

    pub fn observe(&self, event: Event<'_>) {
        match event {
            Event::Calibrating => self.say("Measuring 1x, what one node can serve".into()),
            Event::Calibrated(capacity) => self.say(format!("1x = {}", rate(capacity))),
            Event::TrialBegins { index, of, plan } => {
                self.say(format!("[{}/{of}] {}", index + 1, label(plan)))
            }
            Event::Preparing => {
                self.recent.take();
                self.saved.set(false);
                self.show(Frame::Preparing);
            }
            Event::TickEnded(ended) => {
                self.screen.iter().for_each(|screen| self.tick(screen, ended))
            }
            Event::Saved => self.saved.set(true),
            Event::Stopping(None) => self.say("Stopping. Another Ctrl-C leaves at once.".into()),
            Event::Stopping(Some(prefix)) => self.insist(&format!(
                "Stopping, and removing the keys under {prefix:?}. Another Ctrl-C leaves at once, \
                 and leaves them to expire."
            )),
            Event::Waiting(what) => {
                let saved = if self.saved.get() { " What was measured is saved." } else { "" };
                self.insist(&format!("Waiting for {what}.{saved} Ctrl-C twice leaves at once."));
            }
            Event::Step { scale, outcome } => {
                let outcome =
                    outcome.map_or_else(|why| format!("not run, because {why}"), |it| it.outcome());
                self.detail(format!("scale {}: {outcome}", digits(scale, 3)));
            }
            Event::TrialEnded(trial) => {
                self.show(Frame::Blank);
                if let Some(success) = trial.total.success() {
                    let p99 = trial.total.latency_ms.p99.map_or("-".into(), millis);
                    self.detail(format!("in all: {} served, p99 {p99}", percent(success)));
                }
            }
        }
    }

    /// A line that explains a delay, so that even `--quiet` shows it.
    fn insist(&self, line: &str) {
        self.show(Frame::Blank);
        self.screen.as_ref().map_or_else(|| note(line), |screen| screen.say(plain(line)));
    }

    fn show(&self, frame: Frame) {
        if let Some(screen) = &self.screen {
            screen.show(frame);
        }
    }

    /// A line about the trial that is running. It stays, above the live view.
    fn detail(&self, line: String) {
        self.say(format!("      {line}"));
    }

    pub fn say(&self, line: String) {
        if let Some(screen) = &self.screen {
            screen.say(plain(&line));
        }
    }

    fn tick(&self, screen: &Screen, ended: TickEnded<'_>) {
        let mut recent = self.recent.borrow_mut();
        recent.push_back(Reading::of(ended));
        let phases = &ended.plan.scenario.phases[..=ended.tick.phase];
        let ends_phase =
            ended.tick.end == phases.iter().map(|phase| phase.duration).sum::<Duration>();
        if screen.is_live() {
            screen.show(Frame::Running(Reading::sum(&*recent).figures(ended)));
            if ends_phase {
                recent.clear();
            } else if recent.len() == LIVE_TICKS {
                recent.pop_front();
            }
        } else {
            let stretch = Reading::sum(&std::mem::take(&mut *recent));
            if ends_phase || stretch.length >= LINE_EVERY {
                self.detail(stretch.figures(ended).line());
            } else {
                recent.push_back(stretch);
            }
        }
    }
}

/// A trial's name as the report gives it, with the swept value if there is one.
pub fn label(plan: &TrialPlan) -> String {
    let name = plan.mitigation.name.clone();
    let swept = plan.swept.clone();
    Trial { name, swept, ..Trial::default() }.label()
}
