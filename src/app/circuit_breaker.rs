//! `circuit_breaker`: an app stops calling a node, or the origin, that keeps failing.

use std::cell::RefCell;
use std::collections::VecDeque;

use foldhash::HashMap;

use crate::base::runtime::CachedInstant;
use crate::scenario::CircuitBreaker;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Callee {
    Node(u16),
    Origin,
}

/// A permit for one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Permit {
    pub callee: Callee,
    /// Whether it is the half-open probe.
    pub probe: bool,
}

pub(super) struct Breakers {
    settings: CircuitBreaker,
    by_callee: RefCell<HashMap<Callee, Breaker>>,
}

#[derive(Default)]
struct Breaker {
    /// Whether each of the last `requests` calls failed.
    recent: VecDeque<bool>,
    errors: u32,
    /// While open: when the next probe may go.
    open_until: Option<CachedInstant>,
}

impl Breakers {
    pub fn new(settings: CircuitBreaker) -> Self {
        Self { settings, by_callee: RefCell::default() }
    }

    /// Whether it would refuse a call now.
    pub fn is_open(&self, callee: Callee, now: CachedInstant) -> bool {
        self.by_callee.borrow().get(&callee).is_some_and(|it| it.open_until > Some(now))
    }

    pub fn admit(&self, callee: Callee, now: CachedInstant) -> Option<Permit> {
        match self
            .by_callee
            .borrow_mut()
            .get_mut(&callee)
            .and_then(|breaker| breaker.open_until.as_mut())
        {
            None => Some(Permit { callee, probe: false }),
            Some(until) if now < *until => None,
            Some(until) => {
                *until = now + self.settings.sleep;
                Some(Permit { callee, probe: true })
            }
        }
    }

    pub fn record(&self, permit: Permit, ok: bool, now: CachedInstant) {
        let CircuitBreaker { requests, errors, sleep } = self.settings;
        let mut by_callee = self.by_callee.borrow_mut();
        let breaker = by_callee.entry(permit.callee).or_default();
        if breaker.open_until.is_some() {
            // Ignore calls that began before it opened.
            if permit.probe && ok {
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::base::units::Share;

    #[test]
    fn it_opens_on_errors_lets_one_probe_through_and_closes_when_that_succeeds() {
        let sleep = Duration::from_secs(5);
        let breakers =
            Breakers::new(CircuitBreaker { requests: 4, errors: Share::new(0.5), sleep });
        let failing = Callee::Node(0);
        let now = CachedInstant::ZERO;
        let straggler = breakers.admit(failing, now).unwrap();
        for ok in [false, true, true, true, false, true, false] {
            breakers.record(breakers.admit(failing, now).unwrap(), ok, now);
        }
        breakers.record(straggler, true, now);
        assert_eq!(breakers.admit(failing, now), None);
        assert!(breakers.admit(Callee::Origin, now).is_some());
        for (later, ok) in [(now + sleep, false), (now + sleep * 2, true)] {
            let probe = breakers.admit(failing, later).unwrap();
            assert_eq!(breakers.admit(failing, later), None);
            breakers.record(probe, ok, later);
        }
        assert_eq!(
            breakers.admit(failing, now + sleep * 2),
            Some(Permit { callee: failing, probe: false })
        );
    }
}
