//! A real key sequence, held in memory for replay.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use schemars::{Schema, json_schema};
use serde_json::Value;

use super::limits;
use crate::base::spelling::{Word, spelled_as_word};
use crate::logs::Log;

spelled_as_word!(Trace);

/// A real key sequence. Each name stands in place of the pattern's `$id`.
#[derive(Default)]
pub struct Trace {
    pub path: PathBuf,
    /// The distinct keys, most requested first: id N is `names[N - 1]`.
    pub names: Vec<Box<[u8]>>,
    /// How often each of `names` is requested.
    pub hits: Vec<u64>,
    /// The id of each request, in order.
    pub sequence: Vec<u32>,
}

impl Trace {
    pub(super) fn read(path: &Path) -> Result<Self, String> {
        Self::read_within_limits(path).map_err(|why| format!("{}: {why}", path.display()))
    }

    fn read_within_limits(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let about = path.metadata()?;
        if !about.is_file() || about.len() > limits::TRACE_SIZE.as_u64() {
            return Err(format!("a trace is a file of at most {}", limits::TRACE_SIZE).into());
        }
        let mut log = Log::open(File::open(path)?)?;
        let mut seen: HashMap<Box<[u8]>, u32> = HashMap::default();
        let mut hits = Vec::new();
        let mut sequence = Vec::new();
        let mut bytes = 0;
        while let Some(request) = log.next_request()? {
            let index = seen.get(request.key).copied().unwrap_or_else(|| {
                seen.insert(request.key.into(), hits.len() as u32);
                bytes += request.key.len() as u64;
                hits.push(0);
                hits.len() as u32 - 1
            });
            hits[index as usize] += 1;
            sequence.push(index);
            if sequence.len() > limits::TRACE_REQUESTS
                || hits.len() > limits::TRACE_KEYS
                || bytes > limits::TRACE_NAMES_SIZE.as_u64()
            {
                return Err(format!(
                    "it is over the limit of {} requests, {} distinct keys or {} of their names; \
                     cut it short, or fit it with `hotshard import`",
                    limits::TRACE_REQUESTS,
                    limits::TRACE_KEYS,
                    limits::TRACE_NAMES_SIZE
                )
                .into());
            }
        }
        if sequence.is_empty() {
            return Err("it has no request for a key".into());
        }

        let mut ranked: Vec<_> = seen.into_iter().collect();
        ranked.sort_unstable_by_key(|&(_, index)| (std::cmp::Reverse(hits[index as usize]), index));
        let mut ids = vec![0; ranked.len()];
        for (id, &(_, index)) in (1..).zip(&ranked) {
            ids[index as usize] = id;
        }
        sequence.iter_mut().for_each(|index| *index = ids[*index as usize]);
        let (names, hits) = ranked.into_iter().map(|(name, i)| (name, hits[i as usize])).unzip();
        Ok(Self { path: path.to_owned(), names, hits, sequence })
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace").field("path", &self.path).finish_non_exhaustive()
    }
}

/// A scenario gives only the path; the file is read once it is known what that is relative to.
impl Word for Trace {
    const NAME: &str = "TraceFile";

    fn parse(text: &str) -> Result<Self, String> {
        Ok(Self { path: text.into(), ..Self::default() })
    }

    fn write(&self) -> Value {
        self.path.to_string_lossy().into()
    }

    fn schema() -> Schema {
        json_schema!({"type": "string", "minLength": 1})
    }
}
