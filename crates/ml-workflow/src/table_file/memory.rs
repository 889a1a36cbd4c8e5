//! How much memory this process may use.

use std::fs::read_to_string;
use std::path::Path;

/// The least of the machine's memory, its container's limit and the process's own, as far as Linux tells them.
pub(super) fn limit() -> Option<u64> {
    let read = |path: &str| read_to_string(path).unwrap_or_default();
    let limits = read("/proc/self/limits");
    let own = ["Max address space", "Max data size"].map(|name| after(&limits, name));
    let machine = after(&read("/proc/meminfo"), "MemTotal:").map(|kib| kib << 10);
    let container = of_groups(&read("/proc/self/cgroup"), Path::new("/sys/fs/cgroup"));
    own.into_iter().chain([machine, container]).flatten().min()
}

/// The first number on the line that starts with `name`.
fn after(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

/// The least limit of the control `groups` and those above them, in either version.
fn of_groups(groups: &str, root: &Path) -> Option<u64> {
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let limit = |group| {
            read_to_string(root.join(controllers).join(group).join(file)).ok()?.trim().parse().ok()
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    };
    groups.lines().filter_map(of_line).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_bound_by_those_above_it() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("pod/box")).unwrap();
        std::fs::write(root.path().join("pod/box/memory.max"), "max\n").unwrap();
        assert_eq!(of_groups("0::/pod/box\n", root.path()), None);
        std::fs::write(root.path().join("pod/memory.max"), "1024\n").unwrap();
        assert_eq!(of_groups("3:cpu:/other\n0::/pod/box\n", root.path()), Some(1024));
        assert_eq!(after("Max data size  unlimited  unlimited", "Max data size"), None);
    }
}
