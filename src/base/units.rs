//! Numbers, shares, rates, durations and sizes, as people write them.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::{Schema, json_schema};
use serde_json::Value;

use super::spelling::{Word, spelled_as_word};
use super::text::quote;

/// The schema's pattern for a number written as text, such as `1_000` or `20k`.
pub const NUMBER: &str = r"[0-9][0-9_]*(\.[0-9]+)?([eE][+-]?[0-9]+)? ?[kKM]?";

/// The most bytes in a key's name, a pattern or a prefix.
pub const LONGEST_KEY: usize = 1024;
/// The longest that any one time may be, such as a TTL.
pub const LONGEST_TIME: Duration = Duration::from_hours(365 * 24);

spelled_as_word!(Share, Rate);

/// Reads `1000`, `1_000`, `1e3`, `1k` or `0.001M`. Never infinite or NaN.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim().replace('_', "");
    // An exponent scales exactly, where a product would make 1.1k into 1100.0000000000002.
    let text = match (text.strip_suffix(['k', 'K']), text.strip_suffix('M')) {
        (Some(thousands), _) => format!("{}e3", thousands.trim_end()),
        (_, Some(millions)) => format!("{}e6", millions.trim_end()),
        _ => text,
    };
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Drops the noise that arithmetic leaves in the last digits, so that 0.18 x 3 prints as 0.54.
fn tidy(number: f64) -> f64 {
    format!("{number:.11e}").parse().unwrap_or(number)
}

/// A part of a whole, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Share(f64);

impl Share {
    pub const NONE: Self = Self(0.0);
    pub const ALL: Self = Self(1.0);

    pub const fn new(fraction: f64) -> Self {
        Self(fraction)
    }

    pub const fn fraction(self) -> f64 {
        self.0
    }

    /// This share of `count`, and at least one.
    pub fn of(self, count: u32) -> u32 {
        (self.0 * f64::from(count)).round().max(1.0) as u32
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", tidy(self.0 * 100.0))
    }
}

impl Word for Share {
    const NAME: &str = "Share";

    fn parse(text: &str) -> Result<Self, String> {
        let percent = text.trim().strip_suffix(['%', '％']).and_then(parse_number);
        match (percent, parse_number(text)) {
            (Some(percent @ 0.0..=100.0), _) => Ok(Self(tidy(percent / 100.0))),
            (Some(_), _) => Err(format!("{} is not between 0% and 100%", quote(text))),
            (_, Some(0.0)) => Ok(Self::NONE),
            (_, Some(bare @ 0.0..=1.0)) => {
                Err(format!("`{bare}` could mean two things; write `{}` or `{bare}%`", Self(bare)))
            }
            (_, Some(bare @ 0.0..=100.0)) => {
                Err(format!("a share needs a percent sign; write `{bare}%`"))
            }
            _ => Err(format!("expected a share such as `90%`, found {}", quote(text))),
        }
    }

    fn write(&self) -> Value {
        self.to_string().into()
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [
            {"type": "string", "pattern": r"^(100(\.0*)?|[0-9]{1,2}(\.[0-9]*)?|\.[0-9]+) ?%$"},
            {"const": 0},
        ]})
    }
}

/// Requests per second, or a multiple of what one node can serve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    PerSecond(f64),
    OfCapacity(f64),
}

impl Rate {
    /// `capacity` is 1x; a checked plan has one wherever a rate needs it.
    pub fn per_second(self, capacity: Option<f64>) -> f64 {
        match self {
            Self::PerSecond(rate) => rate,
            Self::OfCapacity(times) => times * capacity.expect("an x rate needs a capacity"),
        }
    }

    pub fn needs_capacity(self) -> bool {
        matches!(self, Self::OfCapacity(_))
    }

    pub fn is_zero(self) -> bool {
        self.per_second(Some(1.0)) == 0.0
    }

    pub fn scale(&mut self, factor: f64) {
        let (Self::PerSecond(number) | Self::OfCapacity(number)) = self;
        *number = tidy(*number * factor);
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::PerSecond(rate) => write!(f, "{}/s", tidy(rate)),
            Self::OfCapacity(times) => write!(f, "{}x", tidy(times)),
        }
    }
}

impl Word for Rate {
    const NAME: &str = "Rate";

    fn parse(text: &str) -> Result<Self, String> {
        let word = text.trim();
        let number = |digits| parse_number(digits).filter(|number| *number >= 0.0);
        let rate = match word.strip_suffix(['x', 'X', '×']) {
            Some(times) => number(times).map(Self::OfCapacity),
            None => number(word.strip_suffix("/s").unwrap_or(word)).map(Self::PerSecond),
        };
        rate.ok_or_else(|| {
            format!(
                "expected requests per second (`20000`, `20k`) or a multiple of one node's \
                 capacity (`1.8x`), found {}",
                quote(text)
            )
        })
    }

    fn write(&self) -> Value {
        match *self {
            Self::PerSecond(rate) if rate.fract() == 0.0 => (rate as u64).into(),
            Self::PerSecond(rate) => rate.into(),
            Self::OfCapacity(_) => self.to_string().into(),
        }
    }

    fn schema() -> Schema {
        let pattern = format!("^{NUMBER} ?([xX]|/s)?$");
        json_schema!({"type": ["number", "string"], "minimum": 0, "pattern": pattern})
    }
}

/// A time that was worked out from settings, cut to the longest that a scenario can state. No trial
/// lasts that long, so the cut changes nothing, and sums of such times cannot overflow.
pub fn capped_time(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.min(LONGEST_TIME.as_secs_f64()))
}

impl Word for Duration {
    const NAME: &str = "Duration";

    /// Reads `250ms`, `1.5s` or `1m 30s`.
    fn parse(text: &str) -> Result<Self, String> {
        // Without a unit, `5M` is neither five minutes nor five million of anything.
        match (text.trim().parse::<f64>(), humantime::parse_duration(&text.trim().replace('_', "")))
        {
            (Ok(0.0), _) => Ok(Duration::ZERO),
            (Ok(bare @ 0.0..1e12), _) => {
                Err(format!("a duration needs a unit; write `{bare}s` or `{bare}ms`"))
            }
            (_, Ok(_)) if text.contains('M') => {
                Err(format!("{} would be months; write `m` for minutes", quote(text)))
            }
            (_, Ok(duration)) if duration <= LONGEST_TIME => Ok(duration),
            (_, Ok(_)) => Err(format!("{} is over the limit of 365 days", quote(text))),
            _ => Err(format!("expected a duration such as `250ms` or `5s`, found {}", quote(text))),
        }
    }

    fn write(&self) -> Value {
        let units = [("h", 3_600_000_000_000), ("m", 60_000_000_000), ("s", 1_000_000_000)];
        let fine = [("ms", 1_000_000), ("us", 1000), ("ns", 1)];
        in_largest_unit(self.as_nanos(), units.into_iter().chain(fine), "0s")
    }

    fn schema() -> Schema {
        json_schema!({"anyOf": [
            {"type": "string", "pattern": r"^([0-9][0-9_]*(\.[0-9]+)? ?[a-zµ]+ ?)+$"},
            {"const": 0},
        ]})
    }
}

impl Word for ByteSize {
    const NAME: &str = "Size";

    fn parse(text: &str) -> Result<Self, String> {
        text.replace('_', "").parse().map_err(|_| {
            format!("expected a size such as `100B`, `1KiB` or `2MB`, found {}", quote(text))
        })
    }

    fn write(&self) -> Value {
        let large = [("GiB", 1 << 30), ("GB", 1_000_000_000), ("MiB", 1 << 20), ("MB", 1_000_000)];
        let small = [("KiB", 1 << 10), ("KB", 1000), ("B", 1)];
        in_largest_unit(self.as_u64().into(), large.into_iter().chain(small), "0B")
    }

    fn schema() -> Schema {
        json_schema!({
            "type": ["integer", "string"],
            "minimum": 0,
            "pattern": r"^[0-9][0-9_]*(\.[0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$",
        })
    }
}

/// In the first of `units` that divides `amount`, so that nothing is rounded.
fn in_largest_unit<'a>(
    amount: u128,
    mut units: impl Iterator<Item = (&'a str, u128)>,
    zero: &str,
) -> Value {
    match units.find(|&(_, size)| amount > 0 && amount.is_multiple_of(size)) {
        Some((unit, size)) => format!("{}{unit}", amount / size).into(),
        None => zero.into(),
    }
}
