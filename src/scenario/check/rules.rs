//! The rules that many settings share.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::base::text::quote;
use crate::base::units::{Rate, Share};
use crate::scenario::error::Problem;
use crate::scenario::{ByteSize, limits};

/// Refuses the setting at a path, with a message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $path:literal, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::scenario::error::Problem::at(&format!($path), format!($($message)+)));
        }
    };
}
pub(super) use require;

pub type Checked = Result<(), Problem>;

/// Tells whether the setting at a path was written, rather than left to its default.
pub(super) type Written<'a> = &'a dyn Fn(&str) -> bool;

pub(super) fn within<T: PartialOrd + Display>(
    path: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Checked {
    let (least, most) = (range.start(), range.end());
    require!(value >= *least, "{path}", "{value} is too low; the least is {least}");
    require!(value <= *most, "{path}", "{value} is over the limit of {most}");
    Ok(())
}

pub(super) fn count(path: &str, entries: usize, most: usize) -> Checked {
    require!(entries <= most, "{path}", "{entries} entries are over the limit of {most}");
    Ok(())
}

/// For a time that the engine waits for or divides by.
pub(super) fn lasts(path: &str, time: Duration) -> Checked {
    require!(time >= Duration::from_micros(1), "{path}", "it must be longer than {time:?}");
    Ok(())
}

pub(super) fn some(path: &str, share: Share) -> Checked {
    require!(share > Share::NONE, "{path}", "it must be above 0%");
    Ok(())
}

pub(super) fn value_size(path: &str, size: ByteSize) -> Checked {
    let least = limits::MIN_VALUE_SIZE;
    require!(size >= least, "{path}", "a value carries a version stamp, so the least is {least}");
    within(path, size, least..=limits::VALUE_SIZE)
}

pub(super) fn rate(path: &str, rate: Rate, capacity: Option<f64>) -> Checked {
    let most = match (rate, capacity) {
        (Rate::OfCapacity(_), None) => Rate::OfCapacity(limits::MULTIPLE),
        _ => Rate::PerSecond(limits::RATE),
    };
    let capacity = capacity.or(Some(1.0));
    let fits = rate.per_second(capacity) <= most.per_second(capacity);
    require!(fits, "{path}", "{rate} is over the limit of {most}");
    Ok(())
}

pub fn name(path: &str, name: &str) -> Checked {
    let most = limits::NAME_LENGTH;
    let fits = !name.trim().is_empty() && name.chars().count() <= most;
    require!(fits, "{path}", "a name has 1 to {most} characters");
    require!(!name.contains(char::is_control), "{path}", "a name is one line of text");
    Ok(())
}

pub(super) fn names<'a>(list: &str, names: impl Iterator<Item = &'a String>) -> Checked {
    let mut taken = HashSet::new();
    for (index, text) in names.enumerate() {
        name(&format!("{list}.{index}.name"), text)?;
        require!(
            taken.insert(text),
            "{list}.{index}.name",
            "two entries are named {}; give this one another `name`",
            quote(text)
        );
    }
    Ok(())
}
