//! Fits a Zipf curve to how often keys were requested.
//!
//! A line through the sorted counts would be too steep, because sorting turns chance into slope,
//! and too short, because most rare keys never show up. So each candidate curve is first given the
//! same treatment, as so many requests drawn at random and sorted, and only then compared.

/// The steepest curve that is tried.
const STEEPEST: f64 = 4.0;
/// With fewer requests, the keys that never showed up cannot be estimated.
pub const ENOUGH_REQUESTS: f64 = 1000.0;
/// The most keys that are assumed for each one seen.
const MOST_UNSEEN: f64 = 1000.0;

/// `keys` keys were each requested `requests` times.
#[derive(Clone, Copy)]
pub struct Tier {
    pub requests: f64,
    pub keys: f64,
}

#[derive(Clone, Copy)]
pub struct Curve {
    pub exponent: f64,
    pub count: f64,
}

impl Curve {
    /// The share of the requests that the key of this rank gets, from 1.
    pub fn share_of(self, rank: f64) -> f64 {
        let total: f64 = self.tiers(0, 1.0).map(|tier| tier.requests * tier.keys).sum();
        rank.powf(-self.exponent) / total
    }

    /// The ranks after `skipped` in ever wider tiers, with `scale` requests for rank 1.
    fn tiers(self, skipped: usize, scale: f64) -> impl Iterator<Item = Tier> {
        let mut first = skipped as f64 + 1.0;
        std::iter::from_fn(move || {
            let keys = (first / 12.0).ceil().min(self.count + 1.0 - first);
            let middle = ((first - 0.5) * (first + keys - 0.5)).sqrt();
            let rank = if keys <= 1.0 { first } else { middle };
            first += keys;
            (keys > 1e-6).then(|| Tier { requests: scale * rank.powf(-self.exponent), keys })
        })
    }

    /// The same tiers, when they get `requests` between them.
    fn expected(self, skipped: usize, requests: f64) -> Vec<Tier> {
        let mut tiers: Vec<_> = self.tiers(skipped, 1.0).collect();
        let scale = requests / traffic(&tiers);
        tiers.iter_mut().for_each(|tier| tier.requests *= scale);
        tiers
    }
}

pub struct Fitted {
    pub curve: Curve,
    /// Lower is better.
    pub misfit: f64,
    /// What the curve gives the last of the skipped ranks.
    pub requests_of_last_skipped: f64,
}

/// `seen` is sorted, most requested first, and holds the ranks after the first `skipped`.
/// `count` is the number of keys, if that is known.
pub fn fit(seen: &[Tier], skipped: usize, count: Option<f64>) -> Fitted {
    let requests = traffic(seen);
    let distinct = seen.iter().map(|tier| tier.keys).sum::<f64>();
    let least = distinct + skipped as f64;
    let count = count.or((requests < ENOUGH_REQUESTS).then_some(least));
    let observed = by_octave(seen);
    let attempt = |exponent: f64| {
        let shows_up = |log_count: f64| -> f64 {
            let tiers = Curve { exponent, count: log_count.exp() }.expected(skipped, requests);
            tiers.iter().map(|tier| tier.keys * -(-tier.requests).exp_m1()).sum()
        };
        let estimate = || {
            let bounds = (least.ln(), (least * MOST_UNSEEN).ln());
            // Half a key less, or a log that shows every key would never be matched.
            bisect(bounds, |log_count| shows_up(log_count) < distinct - 0.5).exp().round()
        };
        let curve = Curve { exponent, count: count.unwrap_or_else(estimate).max(least) };
        let expected = curve.expected(skipped, requests);
        let predicted = by_octave(&drawn(&expected));
        let gaps = observed.iter().zip(predicted).map(|(a, b)| (a.sqrt() - b.sqrt()).powi(2));
        let step = (skipped as f64 + 1.0) / (skipped as f64).max(1.0);
        let requests_of_last_skipped = expected[0].requests * step.powf(exponent);
        Fitted { curve, misfit: gaps.sum(), requests_of_last_skipped }
    };
    let best_of = |hundredths: std::iter::StepBy<std::ops::RangeInclusive<u32>>| {
        let attempts = hundredths.map(|exponent| attempt(f64::from(exponent) / 100.0));
        attempts.min_by(|a, b| a.misfit.total_cmp(&b.misfit)).expect("the range is not empty")
    };
    let rough =
        (best_of((0..=(STEEPEST * 100.0) as u32).step_by(20)).curve.exponent * 100.0) as u32;
    best_of((rough.saturating_sub(20)..=rough + 20).step_by(1))
}

fn traffic(tiers: &[Tier]) -> f64 {
    tiers.iter().map(|tier| tier.requests * tier.keys).sum()
}

/// Where `is_too_low` turns false.
fn bisect((mut low, mut high): (f64, f64), is_too_low: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..20 {
        let middle = low.midpoint(high);
        *(if is_too_low(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

/// The sorted counts to expect when requests arrive at random.
fn drawn(expected: &[Tier]) -> Vec<Tier> {
    /// Above this mean, five quantiles of a normal curve stand in for the Poisson distribution.
    const LARGE: f64 = 50.0;
    const QUANTILES: [f64; 5] = [-1.4, -0.53, 0.0, 0.53, 1.4];
    let mut small = [0.0; 3 * LARGE as usize];
    let mut tiers = Vec::new();
    for &Tier { requests: mean, keys } in expected {
        if mean > LARGE {
            let spread = |z: f64| Tier { requests: mean + z * mean.sqrt(), keys: keys / 5.0 };
            tiers.extend(QUANTILES.map(spread));
            continue;
        }
        let mut chance = (-mean).exp();
        for (requests, with_so_many) in small.iter_mut().enumerate() {
            *with_so_many += keys * chance;
            chance *= mean / (requests + 1) as f64;
        }
    }
    tiers.extend(small.into_iter().enumerate().map(|(n, keys)| Tier { requests: n as f64, keys }));
    tiers.sort_by(|a, b| b.requests.total_cmp(&a.requests));
    tiers
}

/// The share of the requests that goes to rank 1, to ranks 2 and 3, to 4 to 7, and so on.
fn by_octave(sorted: &[Tier]) -> [f64; 48] {
    let total = traffic(sorted);
    let mut shares = [0.0; 48];
    let mut octave = 0;
    let mut room = 1.0;
    for &Tier { requests, mut keys } in sorted {
        while keys > room {
            shares[octave] += room * requests / total;
            keys -= room;
            octave += 1;
            room = 2_f64.powi(octave as i32);
        }
        shares[octave] += keys * requests / total;
        room -= keys;
    }
    shares
}
