//! `circuit_breaker`: an app stops calling a node, or the origin, that keeps failing it.

use std::cell::RefCell;
use std::collections::VecDeque;

use foldhash::HashMap;

use super::{App, Unserved};
use crate::os::clock::Moment;
use crate::scenario::CircuitBreaker;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Node(u16),
    Origin,
}

/// Leave for one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pass {
    target: Target,
    /// Whether it tests an open breaker.
    probe: bool,
}

pub(super) struct Breakers {
    settings: CircuitBreaker,
    by_target: RefCell<HashMap<Target, Breaker>>,
}

#[derive(Default)]
struct Breaker {
    /// Whether each of the last `requests` calls failed.
    recent: VecDeque<bool>,
    errors: u32,
    /// While open: when the next probe may go.
    open_until: Option<Moment>,
}

impl Breakers {
    pub fn new(settings: CircuitBreaker) -> Self {
        Self { settings, by_target: RefCell::default() }
    }

    fn admit(&self, target: Target, now: Moment) -> Option<Pass> {
        match self
            .by_target
            .borrow_mut()
            .get_mut(&target)
            .and_then(|breaker| breaker.open_until.as_mut())
        {
            None => Some(Pass { target, probe: false }),
            Some(until) if now < *until => None,
            Some(until) => {
                *until = now + self.settings.sleep;
                Some(Pass { target, probe: true })
            }
        }
    }

    fn record(&self, pass: Pass, ok: bool, now: Moment) {
        let (CircuitBreaker { requests, errors, sleep }, mut by_target) =
            (self.settings, self.by_target.borrow_mut());
        let breaker = by_target.entry(pass.target).or_default();
        if breaker.open_until.is_some() {
            // Calls from before it opened say nothing of how things are now.
            if pass.probe && ok {
                *breaker = Breaker::default();
            }
            return;
        }
        if breaker.recent.len() == requests as usize {
            breaker.errors -= u32::from(breaker.recent.pop_front() == Some(true));
        }
        breaker.recent.push_back(!ok);
        breaker.errors += u32::from(!ok);
        let too_many = !ok && f64::from(breaker.errors) >= errors.fraction() * f64::from(requests);
        if too_many && breaker.recent.len() == requests as usize {
            breaker.open_until = Some(now + sleep);
        }
    }
}

impl App {
    #[inline]
    pub(super) fn pass_breaker(&self, target: Target) -> Result<Pass, Unserved> {
        match &self.breakers {
            Some(breakers) => breakers.admit(target, Moment::recent()).ok_or(Unserved::Shed),
            None => Ok(Pass { target, probe: false }),
        }
    }

    #[inline]
    pub(super) fn tell_breaker(&self, pass: Pass, ok: bool) {
        if let Some(breakers) = &self.breakers {
            breakers.record(pass, ok, Moment::recent());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::scenario::Share;

    #[test]
    fn it_opens_on_errors_lets_one_probe_through_and_closes_when_that_succeeds() {
        let sleep = Duration::from_secs(5);
        let breakers =
            Breakers::new(CircuitBreaker { requests: 4, errors: Share::new(0.5), sleep });
        let (sick, now) = (Target::Node(0), Moment::ZERO);
        let straggler = breakers.admit(sick, now).unwrap();
        for ok in [false, true, true, true, false, true, false] {
            breakers.record(breakers.admit(sick, now).unwrap(), ok, now);
        }
        breakers.record(straggler, true, now);
        assert_eq!(breakers.admit(sick, now), None);
        assert!(breakers.admit(Target::Origin, now).is_some());
        for (later, ok) in [(now + sleep, false), (now + sleep * 2, true)] {
            let probe = breakers.admit(sick, later).unwrap();
            assert_eq!(breakers.admit(sick, later), None);
            breakers.record(probe, ok, later);
        }
        assert_eq!(
            breakers.admit(sick, now + sleep * 2),
            Some(Pass { target: sick, probe: false })
        );
    }
}
