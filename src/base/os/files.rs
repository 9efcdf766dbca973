//! The limit on open files, and replacing a file in one step.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// What macOS grants at most, whatever it calls the hard limit.
const OPEN_MAX: u64 = 10_240;

/// Raises the limit as far as a normal user may, and returns the limit now in force.
pub fn raise_open_file_limit() -> u64 {
    let in_force = || getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let maximum = getrlimit(Resource::Nofile).maximum;
    let raise_to = |current| setrlimit(Resource::Nofile, Rlimit { current, maximum });
    if raise_to(maximum).is_err() && in_force() < OPEN_MAX {
        // A refusal leaves the old limit, which is what the caller is then told.
        let _ = raise_to(Some(OPEN_MAX));
    }
    in_force()
}

/// Writes the file `name` in `dir`. A reader, or a crash, sees the old file or the new one.
pub fn replace_file(dir: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(dir)?;
    // A temporary file is private by default, and this one is to be passed around.
    let ordinary = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(ordinary).tempfile_in(dir)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(dir.join(name))?;
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_limit_rises_to_the_hard_limit() {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let current = maximum.map(|maximum| maximum - 1);
        setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
        assert_eq!(Some(raise_open_file_limit()), maximum);
    }
}
