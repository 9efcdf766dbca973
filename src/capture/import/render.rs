//! The fit as commented YAML. Of the log's own text, only parts of key names get here.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use super::census::Key;
use super::fit::{Fit, Hot, Phase};
use super::group::Group;
use super::patterns::spelling;
use super::summary::{ASSUMED_RATE, LogSummary};
use super::zipf::ENOUGH_REQUESTS;
use crate::base::text::numbered;
use crate::logs::Format;
use crate::scenario::{ByteSize, limits};

const ASSUMED_SIZE: u32 = 1024;
/// What a laptop loads in a few seconds. More keys than fit are left out of the preload.
const PRELOAD: ByteSize = ByteSize::mib(512);
/// What Redis needs for a key besides its value, roughly.
const KEY_OVERHEAD: f64 = 100.0;

pub struct Scenario<'a> {
    pub summary: &'a LogSummary,
    pub fit: &'a Fit,
    /// The trace to take the keys from.
    pub replay: Option<&'a str>,
}

impl Display for Scenario<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.header(f)?;
        writeln!(f, "name: imported\n\nredis:")?;
        setting(f, "  shards: 3", "guess: use your own count")?;
        writeln!(
            f,
            "  # limits: {{cpu: 10%}}  # or ops: what one of your nodes can serve\n\nkeys:"
        )?;
        match self.replay {
            Some(path) => self.trace(f, path)?,
            None => self.groups(f)?,
        }
        writeln!(f, "\nphases:")?;
        self.phases(f)?;
        write!(
            f,
            "\nmitigations:\n  - none\n  - l1_cache: {{ttl: 1s}}\n  - scattering: {{copies: 16}}"
        )
    }
}

impl Scenario<'_> {
    fn header(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let LogSummary { format, keys, timeline, left_out, .. } = self.summary;
        let requests: u64 = timeline.requests.iter().sum();
        let distinct = self.about(self.requested().map(|key| key.weight).sum());
        writeln!(f, "# Fitted to {format}: {requests} requests for {distinct} keys.")?;
        writeln!(
            f,
            "# Every read is replayed as a GET and every write as a SET. Guesses are marked."
        )?;
        if *left_out > 0 {
            writeln!(
                f,
                "# Left out: {left_out} writes in runs with no read, as in a load or a clean-up."
            )?;
        }
        if self.summary.has_shortened_silence {
            writeln!(f, "# Silences of over a minute were shortened to one.")?;
        }
        let mut top: Vec<_> = keys.iter().filter(|key| key.counts.requests > 1).collect();
        top.sort_by_key(|key| std::cmp::Reverse(key.counts.requests));
        for (index, key) in top.iter().take(3).enumerate() {
            let name = spelling(key).map_or_else(|| "a binary or very long key".to_owned(), quoted);
            let share = 100.0 * key.counts.requests as f64 / requests as f64;
            let title = if index == 0 { "The most requested:" } else { "" };
            writeln!(f, "# {title:19} {share:5.2}% {name}")?;
        }
        Ok(())
    }

    fn requested(&self) -> impl Iterator<Item = &Key> {
        self.summary.keys.iter().filter(|key| key.counts.requests > 0)
    }

    fn about(&self, keys: f64) -> String {
        if self.summary.is_exact { keys.to_string() } else { format!("about {}", rounded(keys)) }
    }

    fn groups(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let groups = &self.fit.groups;
        let bytes = groups.iter().map(|group| memory(group.curve.count, group.sizes)).sum();
        let mut names = HashSet::new();
        for group in groups {
            let pattern = quoted(&group.pattern.to_string());
            writeln!(f, "  - pattern: {pattern}")?;
            if groups.len() > 1 {
                let stem: String =
                    group.pattern.stem().chars().take(limits::NAME_LENGTH - 5).collect();
                let name = numbered(&stem).find(|name| names.insert(name.clone()));
                writeln!(f, "    name: {}", quoted(&name.unwrap_or_default()))?;
                writeln!(f, "    weight: {}", rounded(100.0 * group.share))?;
            }
            if group.pattern.tail.is_some() {
                self.curve(f, group)?;
            }
            self.values(f, group.sizes, group.writes)?;
            if group.pattern.tail.is_some() {
                preload(f, bytes)?;
            }
        }
        Ok(())
    }

    fn curve(&self, f: &mut Formatter<'_>, group: &Group) -> fmt::Result {
        let count = group.curve.count.clamp(1.0, limits::KEYS as f64);
        let seen = self.about(group.seen);
        let (count, basis) = if group.is_counted {
            (count, format!("as loaded; {seen} were requested"))
        } else if count <= group.seen {
            (count, "guess: only the keys that were seen".to_owned())
        } else {
            (rounded(count), format!("guess: {seen} were seen, and the curve implies the rest"))
        };
        setting(f, format_args!("    count: {count}"), &basis)?;
        let (drawn, top) = (100.0 * group.curve.share_of(1.0), 100.0 * group.top);
        let basis = if group.requests < ENOUGH_REQUESTS {
            format!("guess: fitted to only {} requests", group.requests)
        } else if (drawn - top).abs() > 1.0 && group.outliers.is_empty() {
            format!(
                "fitted, but it gives id 1 {drawn:.1}% where the top key had {top:.1}%; see --replay"
            )
        } else {
            "fitted; id 1 stands for the most popular key".to_owned()
        };
        setting(f, format_args!("    zipf: {}", group.curve.exponent), &basis)
    }

    fn trace(&self, f: &mut Formatter<'_>, path: &str) -> fmt::Result {
        writeln!(f, "  - trace: {}", quoted(path))?;
        let sizes = self.fit.groups.iter().filter_map(|group| group.sizes);
        let sizes = sizes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let writes: f64 = self.requested().map(|key| key.weight * key.counts.writes as f64).sum();
        self.values(f, sizes, writes / self.requested().map(Key::traffic).sum::<f64>())?;
        preload(f, memory(self.summary.keys.iter().map(|key| key.weight).sum(), sizes))
    }

    fn values(&self, f: &mut Formatter<'_>, sizes: Option<(u32, u32)>, writes: f64) -> fmt::Result {
        let (size, basis) = match sizes.map(|(min, max)| (size(min), size(max))) {
            None => (size(ASSUMED_SIZE), "guess: the log shows no sizes"),
            Some((min, max)) if min == max => (min, ""),
            Some((min, max)) => {
                (format!("{{min: {min}, max: {max}}}"), "the middle 80% of those seen")
            }
        };
        setting(f, format_args!("    size: {size}"), basis)?;
        let is_known = self.summary.format != Format::Keys;
        let basis = if is_known { "" } else { "guess: a list of keys shows no commands" };
        setting(f, format_args!("    writes: {}%", rounded(100.0 * writes)), basis)
    }

    fn phases(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let seconds: f64 = self.fit.phases.iter().map(|phase| phase.stretch.seconds).sum();
        // A margin, because each duration is rounded.
        let replayed = seconds.clamp(1.0, 0.99 * limits::DURATION.as_secs_f64());
        if replayed != seconds {
            let (seconds, replayed) = (duration(seconds), duration(replayed));
            writeln!(
                f,
                "  # guess: the log covers {seconds}, which is replayed at the same rates for {replayed}"
            )?;
        }
        if self.summary.format == Format::Keys {
            writeln!(
                f,
                "  # guess: a list of keys has no times, so it is replayed at {ASSUMED_RATE} a second"
            )?;
        }
        for Phase { stretch, hot } in &self.fit.phases {
            writeln!(f, "  - duration: {}", duration(stretch.seconds * replayed / seconds))?;
            let rate = |rate: f64| rounded(rate.clamp(0.0, limits::RATE));
            match stretch.ramp {
                Some((from, to)) => {
                    writeln!(f, "    rate: {{from: {}, to: {}}}", rate(from), rate(to))?
                }
                None => writeln!(f, "    rate: {}", rate(stretch.rate()))?,
            }
            // A trace brings its own hot keys.
            if !hot.is_empty() && self.replay.is_none() {
                writeln!(f, "    hot:")?;
                hot.iter().try_for_each(|hot| hot_key(f, hot))?;
            }
        }
        Ok(())
    }
}

fn hot_key(f: &mut Formatter<'_>, hot: &Hot) -> fmt::Result {
    // Rounded down, so that the shares never add up to more than the whole.
    let share = (hot.share * 1000.0).floor() / 10.0;
    let mut line = format!("      - {{key: {}, share: {share}%", quoted(&hot.key));
    if let Some(bytes) = hot.size {
        line += &format!(", size: {}", size(bytes));
    }
    let mut remarks = Vec::new();
    if let Some(seconds) = hot.write_every {
        line +=
            &format!(", write_every: {}", duration(seconds.min(limits::DURATION.as_secs_f64())));
        remarks.extend(seconds.is_infinite().then_some("it was never written"));
    }
    remarks.extend((!hot.has_real_name).then_some("stands in for a binary or very long key"));
    setting(f, line + "}", &remarks.join("; "))
}

fn memory(keys: f64, sizes: Option<(u32, u32)>) -> f64 {
    keys * (KEY_OVERHEAD + f64::from(sizes.map_or(ASSUMED_SIZE, |(min, max)| min.midpoint(max))))
}

fn preload(f: &mut Formatter<'_>, bytes: f64) -> fmt::Result {
    let fits = PRELOAD.as_u64() as f64 / bytes;
    if fits >= 1.0 {
        return Ok(());
    }
    let why = format!("all keys would take {}; the others miss", ByteSize::b(bytes as u64));
    setting(f, format_args!("    preload: {}%", rounded(100.0 * fits)), &why)
}

fn setting(f: &mut Formatter<'_>, line: impl Display, comment: &str) -> fmt::Result {
    match comment {
        "" => writeln!(f, "{line}"),
        _ => writeln!(f, "{:22}  # {comment}", line.to_string()),
    }
}

/// A JSON string is a YAML string that stays text whatever is in it.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// To three digits: the fit knows no more.
fn rounded(number: f64) -> f64 {
    format!("{:.2e}", number + 0.0).parse().unwrap_or(number)
}

fn size(bytes: u32) -> String {
    match u64::from(bytes).clamp(limits::MIN_VALUE_SIZE.as_u64(), limits::VALUE_SIZE.as_u64()) {
        bytes if bytes.is_multiple_of(1024) => format!("{}KiB", bytes / 1024),
        bytes => format!("{bytes}B"),
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..0.001 => "1ms".to_owned(),
        ..1.0 => format!("{:.0}ms", seconds * 1000.0),
        _ => format!("{}s", rounded(seconds)),
    }
}
