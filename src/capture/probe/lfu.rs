//! Redis's logarithmic access counter.

use redis::{InfoDict, cmd};

use super::{Error, Measure, Probe, Walk};

/// A new key's counter.
const FRESH: u64 = 5;
const DEFAULT_FACTOR: f64 = 10.0;

/// A node's `lfu-log-factor`.
#[derive(Clone, Copy, Debug)]
pub struct LfuScale(f64);

impl LfuScale {
    /// A counter rises no further.
    pub const FULL: u64 = 255;

    /// The hits that it takes on average to raise a new key's counter to `counter`. The step up
    /// from `FRESH + n` takes `n * factor + 1` of them.
    pub fn hits(self, counter: u64) -> f64 {
        let steps = counter.saturating_sub(FRESH) as f64;
        steps + self.0 * steps * (steps - 1.0) / 2.0
    }
}

impl Probe {
    /// Redis's default, if the node will not say.
    pub async fn lfu_scale(&self) -> LfuScale {
        let setting = self.ask::<(String, f64)>(cmd("CONFIG").arg(("GET", "lfu-log-factor"))).await;
        LfuScale(setting.map_or(DEFAULT_FACTOR, |(_, factor)| factor))
    }

    pub async fn check_lfu(&self) -> Result<(), Error> {
        let info = self.ask::<InfoDict>(cmd("INFO").arg("memory")).await.ok();
        let policy = info.and_then(|info| info.get::<String>("maxmemory_policy"));
        if let Some(policy) = policy.filter(|policy| !policy.ends_with("-lfu")) {
            return Err(Error::NoLfu { address: self.node.address.clone(), policy });
        }
        // Any name shows a lack of permission; only one that exists shows a policy that INFO hid.
        let mut names = Walk::new(self).next().await?.unwrap_or_default();
        names.resize(1, b"hotshard".into());
        self.measure::<u64>(Measure::Frequency, &names).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_stands_for_the_hits_that_it_took_to_reach() {
        let hits = [0, 5, 6, 7, 255].map(|counter| LfuScale(10.0).hits(counter));
        assert_eq!(hits, [0.0, 0.0, 1.0, 12.0, 311_500.0]);
        assert_eq!(LfuScale(0.0).hits(105), 100.0);
    }
}
