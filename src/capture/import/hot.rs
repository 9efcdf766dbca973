//! Which of the busy keys surge in some phases only.

use super::phases::Stretch;

/// A key with a smaller share of a phase is not called hot in it.
pub const LEAST_SHARE: f64 = 0.03;
/// How many times its usual traffic a key must get.
const SURGE: f64 = 3.0;

/// What the phases tell about one busy key.
pub struct Surges {
    /// For each phase, whether the key surged in it.
    pub in_phase: Vec<bool>,
    /// The requests that it would have had in the whole log without them.
    pub usual_requests: f64,
}

/// `key` is an index into each phase's `busy`; `total` is its requests in the whole log.
pub fn surges(phases: &[Stretch], key: usize, total: f64) -> Surges {
    // Against the quiet keys, since one key's surge lowers the share of all the others.
    let quiet = |phase: &Stretch| phase.others() + 0.01 * phase.requests + 1.0;
    let at_most = |phase: &Stretch| {
        let requests = phase.busy[key];
        (requests + 3.0 * requests.sqrt() + 3.0) / quiet(phase)
    };
    let usual = phases.iter().map(at_most).fold(f64::INFINITY, f64::min);
    let surged = |phase: &Stretch| {
        let requests = phase.busy[key];
        requests >= LEAST_SHARE * phase.requests && requests / quiet(phase) > SURGE * usual
    };
    let sum = |term: &dyn Fn(&Stretch) -> f64, in_surge: bool| -> f64 {
        phases.iter().filter(|phase| surged(phase) == in_surge).map(term).sum()
    };
    let outside = (total - sum(&|phase| phase.busy[key], true)).max(0.0);
    Surges {
        in_phase: phases.iter().map(surged).collect(),
        usual_requests: outside * (1.0 + sum(&quiet, true) / sum(&quiet, false)),
    }
}
