//! A temporary folder that cannot outlive this process.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::guard::Guard;

/// A process that is being killed at the same moment may still add a file, hence the second try.
const REMOVE: &str = r#"rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

/// A folder that only this user can read, removed when dropped or when this process dies.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _guard: Guard,
}

impl Scratch {
    pub fn new(prefix: &str) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(prefix).permissions(private).tempdir()?;
        let guard = Guard::spawn(REMOVE, &[folder.path().as_os_str()])?;
        Ok(Self { path: folder.keep(), _guard: guard })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_folder_is_private_and_goes_with_its_files_whatever_its_name() {
        let scratch = Scratch::new("it's a $folder *").unwrap();
        let path = scratch.path().to_owned();
        fs::write(path.join("file"), "text").unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o700);
        drop(scratch);
        assert!(!path.exists());
    }
}
