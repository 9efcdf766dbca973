//! The report's folder, claimed before the load so that a run cannot fail for want of it.

use std::cell::{Cell, OnceCell};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::Error;
use crate::base::text::numbered;
use crate::report::{self, file_stem};
use crate::results::{RESULT_FILE, Run, StoreError};

/// If it was made for a run that wrote nothing, it is removed again.
pub struct Folder {
    path: PathBuf,
    /// Where the run goes instead, once somebody else's `result.json` has appeared in `path`.
    refuge: OnceCell<PathBuf>,
    /// When the `result.json` that was saved last was written, and its size.
    saved: Cell<Option<(SystemTime, u64)>>,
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
        report::check_folder(run, &path).map_err(Error::Report)?;
        Ok(Self { path, refuge: OnceCell::new(), saved: Cell::new(None), is_new, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.refuge.get().unwrap_or(&self.path)
    }

    /// Replaces no `result.json` but its own.
    pub fn save(&self, run: &Run) -> Result<(), StoreError> {
        let present = |dir: &Path| {
            let about = dir.join(RESULT_FILE).symlink_metadata().ok()?;
            Some((about.modified().ok()?, about.len()))
        };
        if present(&self.path).is_some_and(|file| Some(file) != self.saved.get())
            && self.refuge.get().is_none()
        {
            let refuge = make_named_after(&self.path, &run.name)
                .map_err(|source| StoreError::Write { path: self.path.clone(), source })?;
            self.refuge.get_or_init(|| refuge);
        }
        run.save(self.path())?;
        self.saved.set(present(self.path()));
        Ok(())
    }

    /// The error that says so, if the run had to go elsewhere.
    pub fn displaced(&self) -> Option<Error> {
        Some(Error::Displaced {
            path: self.path.join(RESULT_FILE),
            refuge: self.refuge.get()?.clone(),
        })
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
    for path in numbered(&name).map(|name| parent.join(name)) {
        match fs::create_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| path),
        }
    }
    unreachable!("the names never end")
}
