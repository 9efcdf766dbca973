//! Writes and reads `result.json`.

use std::path::{Path, PathBuf};
use std::{fs, io, iter};

use serde_json::Value;

use super::{FORMAT, Run, distribution, migrate};
use crate::base::os::replace_file;

pub const RESULT_FILE: &str = "result.json";

/// No run counts this far, and below it sums and charts cannot overflow.
const LARGEST: f64 = 1e15;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no result at {}: name a folder that `hotshard run` wrote", path.display())]
    Missing { path: PathBuf },
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is damaged, or is not a hotshard result: {reason}", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error(
        "{} is in format {format}, and this hotshard reads format {FORMAT}: upgrade hotshard",
        path.display()
    )]
    Newer { path: PathBuf, format: u64 },
}

impl Run {
    /// Writes `result.json` in `dir`. A reader, or a crash, sees the old file or the new one.
    pub fn save(&self, dir: &Path) -> Result<(), StoreError> {
        let path = dir.join(RESULT_FILE);
        let write = || -> io::Result<()> {
            let mut json = serde_json::to_vec(self)?;
            json.push(b'\n');
            replace_file(dir, RESULT_FILE, &json)
        };
        write().map_err(|source| StoreError::Write { path, source })
    }

    /// Reads a report folder, or the `result.json` itself.
    pub fn open(dir: &Path) -> Result<Self, StoreError> {
        let path = if dir.is_dir() { dir.join(RESULT_FILE) } else { dir.to_owned() };
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(StoreError::Missing { path });
            }
            Err(source) => return Err(StoreError::Read { path, source }),
        };
        let damaged = |reason: String| StoreError::Damaged { path: path.clone(), reason };
        let mut json: Value = serde_json::from_slice(&bytes).map_err(|e| damaged(e.to_string()))?;
        match json["format"].as_u64() {
            Some(format) if format > FORMAT.into() => {
                return Err(StoreError::Newer { path, format });
            }
            Some(1..) => {}
            _ => return Err(damaged("it names no `format`".into())),
        }
        for field in ["capacity", "trials"] {
            if let Some(invalid_value) = invalid_value(&json[field]) {
                return Err(damaged(format!("{field}{invalid_value}")));
            }
        }
        migrate::add_fields(&mut json);
        let mut run = serde_path_to_error::deserialize(json).map_err(|e| damaged(e.to_string()))?;
        migrate::add_breaches(&mut run);
        Ok(run)
    }
}

/// The path to a value that its type allows but no run can produce, and what is wrong with it.
fn invalid_value(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => {
            (number.as_f64()?.abs() > LARGEST).then(|| format!(": {number} is out of range"))
        }
        Value::Array(items) => iter::zip(0.., items)
            .find_map(|(index, item)| Some(format!("[{index}]{}", invalid_value(item)?))),
        Value::Object(fields) => fields.iter().find_map(|(name, field)| match field {
            Value::String(text) if name == "histogram" => distribution::decode(text)
                .is_none()
                .then(|| ".histogram: not an encoded histogram".to_owned()),
            _ => Some(format!(".{name}{}", invalid_value(field)?)),
        }),
        _ => None,
    }
}
