//! How much memory is left.

use std::fs;
use std::path::Path;

/// Where one version of Linux's control groups reports memory.
struct CgroupFiles {
    /// The controller's name in `/proc/self/cgroup`.
    controller: &'static str,
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The line of `memory.stat` with the file cache that would be given up first.
    reclaimable: &'static str,
}

const CGROUPS: [CgroupFiles; 2] = [
    CgroupFiles {
        controller: "",
        mount: "sys/fs/cgroup",
        limit: "memory.max",
        usage: "memory.current",
        reclaimable: "inactive_file",
    },
    CgroupFiles {
        controller: "memory",
        mount: "sys/fs/cgroup/memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        reclaimable: "total_inactive_file",
    },
];

/// The bytes that this process and its children can still take without swapping or passing a
/// container's limit. `None` on systems other than Linux.
pub fn available_memory() -> Option<u64> {
    available_under(Path::new("/"))
}

fn available_under(root: &Path) -> Option<u64> {
    let machine = figure(&root.join("proc/meminfo"), "MemAvailable:")? * 1024;
    let groups = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let limits = CGROUPS.iter().filter_map(|files| files.room(root, &groups));
    Some(limits.fold(machine, u64::min))
}

impl CgroupFiles {
    /// The least room in this process's group and those above it.
    fn room(&self, root: &Path, groups: &str) -> Option<u64> {
        let marker = format!(":{}:/", self.controller);
        let (_, group) = groups.lines().find_map(|line| line.split_once(&marker))?;
        let mount = root.join(self.mount);
        Path::new(group).ancestors().filter_map(|group| self.room_in(&mount.join(group))).min()
    }

    fn room_in(&self, group: &Path) -> Option<u64> {
        let limit = figure(&group.join(self.limit), "")?;
        let usage = figure(&group.join(self.usage), "")?;
        let reclaimable = figure(&group.join("memory.stat"), self.reclaimable).unwrap_or(0);
        Some(limit.saturating_sub(usage.saturating_sub(reclaimable)))
    }
}

/// The number after `label`, on the first line that starts with it.
fn figure(file: &Path, label: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMINFO: (&str, &str) = ("proc/meminfo", "MemTotal: 16 kB\nMemAvailable:   8 kB\n");

    fn available_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = root.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        available_under(root.path())
    }

    #[test]
    fn without_a_limit_the_machine_decides() {
        assert_eq!(available_with(&[MEMINFO]), Some(8192));
        assert_eq!(available_with(&[]), None);
    }

    #[test]
    fn a_parent_groups_limit_counts_and_its_file_cache_does_not() {
        let files = [
            MEMINFO,
            ("proc/self/cgroup", "0::/pod/app\n"),
            ("sys/fs/cgroup/pod/app/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/app/memory.current", "100\n"),
            ("sys/fs/cgroup/pod/memory.max", "1000\n"),
            ("sys/fs/cgroup/pod/memory.current", "700\n"),
            ("sys/fs/cgroup/pod/memory.stat", "anon 500\ninactive_file 200\n"),
        ];
        assert_eq!(available_with(&files), Some(500));
    }

    #[test]
    fn a_container_that_sees_only_its_own_old_style_group_is_limited() {
        let files = [
            MEMINFO,
            ("proc/self/cgroup", "5:cpu:/docker/1\n4:memory:/docker/1\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "400\n"),
        ];
        assert_eq!(available_with(&files), Some(600));
    }
}
