//! The report's folder, claimed before the load so that a run cannot fail for want of it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::error::Error;
use crate::report::{self, file_stem};
use crate::results::{RESULT_FILE, Run};

/// If it was made for a run that wrote nothing, it is removed again.
pub struct Folder {
    path: PathBuf,
    is_new: bool,
    /// The system frees it however this process ends.
    _lock: File,
}

impl Folder {
    /// Refuses a folder that another run has, or where the report of `run` would replace a file.
    pub fn claim(out: Option<&Path>, run: &Run) -> Result<Self, Error> {
        let wanted = out.unwrap_or(Path::new("reports"));
        let make = || {
            let is_new = out.is_none() || !wanted.exists();
            fs::create_dir_all(wanted)?;
            tempfile::tempfile_in(wanted)?;
            let path =
                out.map_or_else(|| make_named_after(wanted, &run.name), |out| Ok(out.into()))?;
            io::Result::Ok((File::open(&path)?, path, is_new))
        };
        let (lock, path, is_new) =
            make().map_err(|source| Error::NoFolder { path: wanted.into(), source })?;
        let refuse = |why| Error::FolderTaken { path: path.clone(), why };
        // Some network file systems cannot lock a folder, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(refuse("is in use by another run"));
        }
        if path.join(RESULT_FILE).symlink_metadata().is_ok() {
            return Err(refuse("already holds a result"));
        }
        report::check_folder(run, &path).map_err(Error::FileInTheWay)?;
        Ok(Self { path, is_new, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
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

/// Runs that begin in the same second get a folder each.
fn make_named_after(parent: &Path, scenario: &str) -> io::Result<PathBuf> {
    let name =
        format!("{}-{}", file_stem(scenario), jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S"));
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
    Ok(path)
}
