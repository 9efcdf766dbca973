//! A scenario's text, and where it came from.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{BuiltIn, Error, limits};

/// A scenario that has not been parsed yet.
#[derive(Clone)]
pub struct Source {
    /// The path or the built-in's name, as given.
    pub(super) label: String,
    pub(super) text: String,
    /// What its paths are relative to.
    pub(super) folder: PathBuf,
}

impl Source {
    /// Opens the file at a path or, if there is none, the built-in of that name.
    pub fn open(path_or_built_in: &str) -> Result<Self, Error> {
        let path = Path::new(path_or_built_in);
        let refuse = |message: String| Error::new(path_or_built_in, message);
        match (read(path), BuiltIn::named(path_or_built_in)) {
            (Ok(bytes), _) => {
                let text = decode(&bytes).map_err(refuse)?;
                // A pipe has no folder of its own, whatever its path looks like.
                let is_stream = path == "/dev/stdin" || path.starts_with("/dev/fd");
                let folder = path.parent().filter(|_| path.is_file() && !is_stream);
                let folder = folder.map(Path::to_owned).unwrap_or_default();
                Ok(Self { folder, ..Self::from_text(path_or_built_in, text) })
            }
            (Err(_), Ok(built_in)) if !path.is_file() => {
                Ok(Self::from_text(built_in.name, built_in.text))
            }
            (Err(error), Err(nearest)) if error.kind() == io::ErrorKind::NotFound => {
                Err(refuse(format!("no such file or built-in scenario; {nearest}")))
            }
            (Err(error), _) => Err(refuse(format!("cannot read it: {error}"))),
        }
    }

    /// `label` stands for the file's name. Paths in `text` are relative to the working directory.
    pub fn from_text(label: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        // The parser would count the mark as a column, and so misalign the first line.
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Self { label: label.into(), text, folder: PathBuf::new() }
    }
}

/// Leaves out the text, which may hold a password.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("label", &self.label).finish_non_exhaustive()
    }
}

/// Reads one byte more than the limit, so that an endless file is refused too.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limits::FILE_SIZE.as_u64() + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> Result<&str, String> {
    if bytes.len() as u64 > limits::FILE_SIZE.as_u64() {
        return Err(format!("the file is over the limit of {}", limits::FILE_SIZE));
    }
    str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file as UTF-8")
    })
}
