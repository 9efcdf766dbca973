//! One paced walk over a node's keys, for their LFU counters and their sizes at once.

use std::cmp::Reverse;

use super::findings::{escape, share};
use super::top_n::TopN;
use super::{BigKey, HotKey, Only, Options};
use crate::base::figures::counted;
use crate::base::runtime::{CachedInstant, clock};
use crate::capture::probe::{Error, LfuScale, Measure, Probe, Walk};

pub struct Survey {
    node: String,
    pub keys: u64,
    /// Keys that went away, were moving, or are hidden from this user.
    unseen: u64,
    scale: Option<LfuScale>,
    hottest: TopN,
    all_hits: f64,
    /// Whether one of `hottest` has a counter that is not its own.
    shares_counter: bool,
    biggest: TopN,
    types: Vec<Option<String>>,
    all_bytes: u64,
}

impl Survey {
    pub async fn take(probe: &Probe, counters: bool, options: Options) -> Result<Self, Error> {
        let mut survey = Self {
            node: probe.node.address.to_string(),
            keys: 0,
            unseen: 0,
            scale: if counters { Some(probe.lfu_scale().await) } else { None },
            hottest: TopN::new(options.top),
            all_hits: 0.0,
            shares_counter: false,
            biggest: TopN::new(options.top),
            types: Vec::new(),
            all_bytes: 0,
        };
        // A replica's keys are as big as its primary's.
        let sizes = options.only != Some(Only::Hot) && probe.node.was_primary;
        if !sizes && !counters {
            return Ok(survey);
        }
        let mut walk = Walk::new(probe);
        let mut began = CachedInstant::now();
        while let Some(names) = walk.next().await? {
            survey.add(probe, &names, sizes).await?;
            // A node that is slow to answer gets a longer pause.
            let due = began + (CachedInstant::now() - began).div_f64(options.pace.fraction());
            clock::sleep_until(due).await;
            began = CachedInstant::now();
        }
        let references = probe.measure::<u64>(Measure::References, &survey.hottest.names()).await;
        survey.shares_counter =
            references.is_ok_and(|all| all.iter().any(|&count| count > Some(1)));
        survey.types = probe.measure(Measure::Type, &survey.biggest.names()).await?;
        Ok(survey)
    }

    async fn add(&mut self, probe: &Probe, names: &[Vec<u8>], sizes: bool) -> Result<(), Error> {
        let of = |wanted| if wanted { names } else { &[] };
        let (counters, sizes) = tokio::try_join!(
            probe.measure::<u64>(Measure::Frequency, of(self.scale.is_some())),
            probe.measure::<u64>(Measure::Memory, of(sizes)),
        )?;
        let missing = |figures: &[Option<u64>]| figures.iter().filter(|it| it.is_none()).count();
        self.keys += names.len() as u64;
        self.unseen += missing(&counters).max(missing(&sizes)) as u64;
        for (name, counter) in names.iter().zip(counters) {
            if let Some((scale, counter)) = self.scale.zip(counter)
                && scale.hits(counter) > 0.0
            {
                self.all_hits += scale.hits(counter);
                self.hottest.offer(name, counter);
            }
        }
        for (name, bytes) in names.iter().zip(sizes).filter_map(|(name, it)| Some((name, it?))) {
            self.all_bytes += bytes;
            self.biggest.offer(name, bytes);
        }
        Ok(())
    }
}

pub fn hot_keys(surveys: &[Survey]) -> impl Iterator<Item = HotKey> {
    let all_hits = surveys.iter().map(|survey| survey.all_hits).sum();
    surveys.iter().flat_map(move |survey| {
        survey.hottest.keys.iter().map(move |(name, counter)| HotKey {
            key: escape(name),
            node: survey.node.clone(),
            share: share(survey.scale.map_or(0.0, |scale| scale.hits(*counter)), all_hits),
            lfu_counter: Some(*counter),
            ..HotKey::default()
        })
    })
}

pub fn big_keys(surveys: &[Survey], top: usize) -> Vec<BigKey> {
    let all_bytes: u64 = surveys.iter().map(|survey| survey.all_bytes).sum();
    let mut big = Vec::new();
    for survey in surveys {
        big.extend(survey.biggest.keys.iter().zip(&survey.types).map(|((name, bytes), kind)| {
            BigKey {
                key: escape(name),
                node: survey.node.clone(),
                share: share(*bytes as f64, all_bytes as f64),
                r#type: escape(kind.as_deref().unwrap_or("none").as_bytes()),
                bytes: *bytes,
            }
        }));
    }
    big.sort_by_key(|key| Reverse(key.bytes));
    big.truncate(top);
    big
}

pub fn notes(surveys: &[Survey]) -> impl Iterator<Item = String> {
    let unseen = surveys.iter().map(|survey| survey.unseen).sum();
    let left_out = (unseen > 0).then(|| {
        let keys = counted(unseen, "key");
        format!("Left out: {keys} that expired or moved meanwhile, or that this user may not read.")
    });
    let mut counters = surveys.iter().flat_map(|survey| &survey.hottest.keys);
    let full = counters.any(|&(_, counter)| counter == LfuScale::FULL).then(|| {
        "A counter stops at 255, so such a key's share may be far higher than shown.".to_owned()
    });
    let shared = surveys.iter().any(|survey| survey.shares_counter).then(|| {
        "Keys that hold the same small integer share one counter on a server with no maxmemory, \
         so some of these may be cold. --method monitor tells them apart."
            .to_owned()
    });
    [left_out, full, shared].into_iter().flatten()
}
