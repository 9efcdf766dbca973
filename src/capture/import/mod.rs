//! Recorded traffic to a scenario.
//!
//! One pass reduces the logs to a [`census`] of keys and a [`timeline`], both of bounded size.
//! Patterns, phases, hot keys and popularity curves are then fitted to those alone.

mod census;
mod fit;
mod group;
mod hot;
mod patterns;
mod phases;
mod render;
mod summary;
#[cfg(test)]
mod tests;
mod timeline;
mod zipf;

use std::io::Read;

use crate::logs::{Format, Log, LogError};

/// A log, and what to call it in messages.
pub struct Input {
    pub label: String,
    pub reader: Box<dyn Read>,
}

pub struct Imported {
    /// The scenario, as commented YAML.
    pub scenario: String,
    /// What the user should be told, such as lines that were skipped.
    pub notes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{label}: {source}")]
    Log { label: String, source: LogError },
    #[error("{label} is {format} but the first file is {first}; import one format at a time")]
    MixedFormats { label: String, format: Format, first: Format },
    #[error("there is no request for a key in the input")]
    NoRequests,
}

/// Fits a scenario to the logs of one stretch of time, such as one from each node of a cluster.
///
/// With `replay`, the keys come from the trace at that path instead of from fitted curves.
pub fn import(inputs: Vec<Input>, replay: Option<&str>) -> Result<Imported, Error> {
    let mut notes = Vec::new();
    let mut logs: Vec<(String, Log<_>)> = Vec::new();
    let several = inputs.len() > 1;
    for Input { label, reader } in inputs {
        match Log::open(reader) {
            Ok(log) => logs.push((label, log)),
            // A node that was idle leaves an empty capture.
            Err(LogError::Empty) if several => notes.push(format!("{label} is empty")),
            Err(source) => return Err(Error::Log { label, source }),
        }
    }
    let first = logs.first().ok_or(Error::NoRequests)?.1.format();
    if let Some((label, log)) = logs.iter().find(|(_, log)| log.format() != first) {
        return Err(Error::MixedFormats { label: label.clone(), format: log.format(), first });
    }

    let mut reader = summary::Reader::new(first);
    while let Some((label, log)) = earliest(&mut logs)? {
        if let Some(request) = log.next_request().map_err(|error| unreadable(label, error))? {
            reader.add(request);
        }
    }
    for (label, log) in &logs {
        if let Some((count, line)) = log.unreadable() {
            notes.push(format!(
                "{label}:{line}: not a line of {first}; skipped {count} such in all"
            ));
        }
    }
    let summary = reader.finish().ok_or(Error::NoRequests)?;
    let scenario = render::Scenario { summary: &summary, fit: &fit::Fit::of(&summary), replay };
    Ok(Imported { scenario: scenario.to_string(), notes })
}

/// The log whose next request is the earliest, unless all have ended.
fn earliest<R: Read>(
    logs: &mut [(String, Log<R>)],
) -> Result<Option<&mut (String, Log<R>)>, Error> {
    let mut earliest = None;
    for entry in logs {
        let time = entry.1.next_time().map_err(|error| unreadable(&entry.0, error))?;
        if let Some(time) = time
            && earliest.as_ref().is_none_or(|(best, _)| time < *best)
        {
            earliest = Some((time, entry));
        }
    }
    Ok(earliest.map(|(_, entry)| entry))
}

fn unreadable(label: &str, error: std::io::Error) -> Error {
    Error::Log { label: label.to_owned(), source: error.into() }
}
