//! Exact Zipf draws from a table that fits the CPU's first cache, however many keys there are.
//!
//! The ranks are cut into bands that widen as they get less popular. A draw picks a band, then a
//! rank in it, and keeps that rank in proportion to its weight against the band's first. Bands are
//! narrow, so nearly every draw is kept without the `powf` calls that `rand_distr::Zipf` needs.

use rand::{Rng, RngExt};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

/// A band is this many times narrower than its first rank.
const NARROWNESS: u64 = 64;

#[derive(Debug)]
pub struct Zipf {
    exponent: f64,
    bands: Vec<Band>,
    pick: WeightedAliasIndex<f64>,
    total_weight: f64,
}

#[derive(Debug)]
struct Band {
    first: u64,
    width: u64,
    /// The chance of keeping the band's last rank.
    surely_kept: f64,
}

impl Zipf {
    pub fn new(count: u64, exponent: f64) -> Self {
        let weight = |rank: u64| (rank as f64).powf(-exponent);
        let mut bands = Vec::new();
        let mut first = 1;
        while first <= count {
            let width = (first / NARROWNESS).clamp(1, count + 1 - first);
            let surely_kept = (first as f64 / (first + width - 1) as f64).powf(exponent);
            bands.push(Band { first, width, surely_kept });
            first += width;
        }
        let ceilings = bands.iter().map(|band| band.width as f64 * weight(band.first)).collect();
        let pick = WeightedAliasIndex::new(ceilings).expect("rank 1 has weight 1");
        // A band's middle stands for all of it, to within a few parts in 100,000.
        let middle = |band: &Band| band.first as f64 + (band.width - 1) as f64 / 2.0;
        let total_weight =
            bands.iter().map(|band| band.width as f64 * middle(band).powf(-exponent)).sum();
        Self { exponent, bands, pick, total_weight }
    }

    /// The share of draws that give `rank`.
    pub fn share(&self, rank: u64) -> f64 {
        (rank as f64).powf(-self.exponent) / self.total_weight
    }

    /// A rank from 1, the most popular.
    #[inline(always)]
    pub fn draw(&self, random: &mut impl Rng) -> u64 {
        loop {
            let band = &self.bands[self.pick.sample(random)];
            let rank = band.first
                + ((u128::from(random.next_u64()) * u128::from(band.width)) >> 64) as u64;
            let uniform: f64 = random.random();
            if uniform < band.surely_kept
                || uniform < (band.first as f64 / rank as f64).powf(self.exponent)
            {
                return rank;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::stream;

    #[test]
    fn shares_match_the_theory() {
        for (exponent, top) in
            [(0.0, 0.1), (0.5, 1.62), (0.99, 12.94), (1.0, 13.36), (1.2, 23.06), (2.0, 60.83)]
        {
            assert!((Zipf::new(1000, exponent).share(1) * 100.0 - top).abs() < 0.006, "{exponent}");
        }
        let zipf = Zipf::new(1_000_000, 0.99);
        for (ranks, share) in [(1, 6.50), (10, 19.21), (100, 34.40)] {
            assert!(
                ((1..=ranks).map(|rank| zipf.share(rank)).sum::<f64>() * 100.0 - share).abs()
                    < 0.006
            );
        }
    }

    #[test]
    fn draws_agree_with_rand_distr_from_head_to_tail() {
        const DRAWS: usize = 100_000;
        for (count, exponent) in
            [(1, 1.0), (1000, 0.0), (1000, 2.68), (100_000, 0.99), (100_000_000, 0.7), (50, 900.0)]
        {
            let (ours, theirs) = (
                Zipf::new(count, exponent),
                rand_distr::Zipf::new(count as f64, exponent).unwrap(),
            );
            let mut random = stream("test", &[1]);
            let mut surplus = [0_i64; 64];
            for _ in 0..DRAWS {
                let rank = ours.draw(&mut random);
                assert!((1..=count).contains(&rank));
                surplus[rank.ilog2() as usize] += 1;
                surplus[(theirs.sample(&mut random) as u64).ilog2() as usize] -= 1;
            }
            assert!(
                surplus.iter().all(|draws| draws.abs() < 800),
                "{count} {exponent}: {surplus:?}"
            );
        }
    }
}
