//! Finding the server program.

use std::path::{Path, PathBuf};

use super::Error;

/// Package managers, and how each installs a server.
const INSTALLERS: [(&str, &str); 6] = [
    ("apt-get", "sudo apt-get install redis-server"),
    ("dnf", "sudo dnf install valkey"),
    ("pacman", "sudo pacman -S valkey"),
    ("zypper", "sudo zypper install redis"),
    ("apk", "sudo apk add redis"),
    ("brew", "brew install redis"),
];

/// A `redis-server` or `valkey-server`.
#[derive(Clone, Debug)]
pub struct Binary(PathBuf);

impl Binary {
    /// The program at `path`; with none, `redis-server` or else `valkey-server` on PATH.
    pub fn find(path: Option<&Path>) -> Result<Self, Error> {
        let found = match path {
            Some(path) => which::which(path).map_err(|_| Error::NotAProgram(path.to_owned()))?,
            None => which::which("redis-server")
                .or_else(|_| which::which("valkey-server"))
                .map_err(|_| Error::NotInstalled { advice: install_advice() })?,
        };
        // Servers run in folders of their own. Links stay unresolved: Debian's redis-server is a
        // link to another tool, which picks its job by the name that it was called by.
        std::path::absolute(found).map(Self).map_err(Error::io("find the server"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

fn install_advice() -> String {
    // Not PATH, which may be the very thing that is wrong.
    let system = "/usr/bin:/sbin:/opt/homebrew/bin:/usr/local/bin";
    match INSTALLERS.iter().find(|(manager, _)| which::which_in(manager, Some(system), "/").is_ok())
    {
        Some((_, command)) => format!("Install one with `{command}`"),
        None => "Install Redis or Valkey".to_owned(),
    }
}
