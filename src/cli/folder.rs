//! The report's folder, made before the load so that a run cannot fail for want of it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Stop;
use crate::report::file_stem;
use crate::results::RESULT_FILE;

/// If it was made for a run that wrote nothing, it is removed again.
pub struct Folder {
    path: PathBuf,
    is_new: bool,
}

impl Folder {
    pub fn claim(out: Option<&Path>, scenario: &str) -> Result<Self, Stop> {
        let wanted = out.unwrap_or(Path::new("reports"));
        if out.is_some_and(|out| out.join(RESULT_FILE).exists()) {
            return Err(Stop::refused(format!(
                "{} already holds a result; give --out another folder",
                wanted.display()
            )));
        }
        let make = || {
            let is_new = !wanted.exists();
            fs::create_dir_all(wanted)?;
            tempfile::tempfile_in(wanted)?;
            match out {
                Some(path) => Ok(Self { path: path.into(), is_new }),
                None => Self::named_after(wanted, scenario),
            }
        };
        make().map_err(|error| {
            Stop::unavailable(format!(
                "cannot write a report in {}: {error}. Give --out another folder",
                wanted.display()
            ))
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs that begin in the same second get a folder each.
    fn named_after(parent: &Path, scenario: &str) -> io::Result<Self> {
        let name = format!(
            "{}-{}",
            file_stem(scenario),
            jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S")
        );
        let mut path = parent.join(&name);
        for number in 2.. {
            match fs::create_dir(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    path = parent.join(format!("{name}-{number}"))
                }
                made => {
                    made?;
                    break;
                }
            }
        }
        Ok(Self { path, is_new: true })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.is_new {
            // This fails, as it should, unless the folder is empty.
            let _ = fs::remove_dir(&self.path);
        }
    }
}
