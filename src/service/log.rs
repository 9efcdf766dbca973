//! The file that takes the output of a service's copies, over all its trials.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::Error;
use crate::base::text::{last_lines, numbered};

/// Enough for the last lines.
const TAIL: u64 = 8 * 1024;

#[derive(Debug)]
pub struct Log {
    pub path: PathBuf,
    file: File,
}

impl Log {
    /// `stem.log` in `folder`, or a numbered name if that is taken.
    pub fn create(folder: &Path, stem: &str) -> Result<Self, Error> {
        for path in numbered(stem).map(|name| folder.join(name + ".log")) {
            match File::options().read(true).append(true).create_new(true).open(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => return Ok(Self { path, file: file.map_err(Error::io("write a log"))? }),
            }
        }
        unreachable!("the names never end")
    }

    pub(super) fn writer(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    pub(super) fn last_lines(&self) -> String {
        let read = || {
            let mut tail = Vec::new();
            let mut file = &self.file;
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
            file.read_to_end(&mut tail).map(|_| tail)
        };
        last_lines(&String::from_utf8_lossy(&read().unwrap_or_default()))
    }
}
