//! What a scenario's file may reach without the user's consent, since such files get shared.

use std::path::{Path, PathBuf};

use super::Draft;
use super::tree::{Location, YamlNode};
use crate::base::Address;
use crate::base::text::quote;
use crate::scenario::Redis;
use crate::scenario::error::Problem;

/// A password that the file does not hold, and an address that only the file names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disclosure {
    pub address: Address,
    /// Whether the password is the environment's, and not the command line's.
    pub from_env: bool,
}

impl Draft<'_> {
    /// A path in the file is relative to its folder, and stays inside it. One that a flag gave is
    /// relative to the working directory, and may lead anywhere.
    pub(super) fn full_path(&self, setting: &str, file: &Path) -> Result<PathBuf, Problem> {
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|error| Problem::at(setting, error));
        if !self.root.at(setting).is_some_and(is_in_file) {
            return absolute(file);
        }
        let folder = absolute(&self.source.folder.join("."))?;
        let full = absolute(&folder.join(file))?;
        // A file that is missing is refused when it is read, which `check` need not do.
        let nearest = full.ancestors().find_map(|path| path.canonicalize().ok());
        if nearest.zip(folder.canonicalize().ok()).is_some_and(|(it, top)| it.starts_with(top)) {
            return Ok(full);
        }
        let message = format!(
            "{} leads outside the scenario's folder. Put the file in that folder, or name it with \
             `--set {setting}=PATH`",
            quote(&file.to_string_lossy())
        );
        Err(Problem::at(setting, message))
    }

    /// The addresses to which the file alone would send a password.
    pub fn disclosures(&self, redis: &Redis) -> Vec<Disclosure> {
        let Some(url) = &redis.url else { return Vec::new() };
        let url_in_file = self.root.at("redis.url").is_some_and(is_in_file);
        let from_env = url.env_password.is_some();
        let map = self.root.at("redis.address_map").map_or(&[][..], YamlNode::entries);
        let mapped = map.iter().filter(|(_, to)| is_in_file(to));
        let mapped = mapped.filter_map(|(_, to)| to.text()?.parse::<Address>().ok());
        let named = url.addresses().filter(|_| url_in_file).cloned().chain(mapped);
        // Other users of this machine can read a command line anyway.
        let from_flag = url.password.is_some() && !url_in_file;
        named
            .filter(|address| from_env || from_flag && !address.is_loopback())
            .map(|address| Disclosure { address, from_env })
            .collect()
    }
}

fn is_in_file(node: &YamlNode) -> bool {
    matches!(node.location, Location::File(_))
}
