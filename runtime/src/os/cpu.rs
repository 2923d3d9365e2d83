//! What the operating system says about processors.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

/// Processor numbers above this are taken for a garbled file.
const MAX_CPU: usize = 1 << 16;

/// The processors that the calling thread may use. Every count is at least 1.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Cpus {
    /// Logical CPUs that are online and in the affinity mask.
    pub allowed: usize,
    /// The physical cores that those are on.
    pub cores: usize,
    /// Of those, the ones that are worth a thread.
    pub fast_cores: usize,
    /// The tightest cgroup quota, in CPUs.
    pub quota: Option<f64>,
}

impl Cpus {
    pub fn detect() -> Self {
        let described = cfg!(any(target_os = "linux", target_os = "android"));
        described.then(|| Self::read(Path::new("/"))).flatten().unwrap_or_else(|| {
            let allowed = std::thread::available_parallelism().map_or(1, usize::from);
            Self { allowed, cores: allowed, fast_cores: allowed, quota: None }
        })
    }

    /// How many threads can run at once without waiting for a CPU or being throttled.
    pub fn usable(&self) -> usize {
        self.quota.map_or(self.allowed, |quota| (quota as usize).clamp(1, self.allowed))
    }

    /// Reads `proc` and `sys` under `root`. Only the affinity mask is required.
    fn read(root: &Path) -> Option<Self> {
        let status =
            text(root.join("proc/thread-self/status")).or_else(|| text(root.join("proc/self/status")))?;
        let mut allowed = cpu_list(status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?)?;
        let system = root.join("sys/devices/system/cpu");
        // Without the second list the mask may name CPUs that do not exist.
        let online = cpu_list(&text(system.join("online"))?)?;
        allowed.retain(|cpu| online.contains(cpu));

        let attribute = |cpu: usize, name: &str| text(system.join(format!("cpu{cpu}/{name}")));
        let core_of = |cpu| cpu_list(&attribute(cpu, "topology/thread_siblings_list")?)?.first().copied();
        let cores: BTreeMap<_, _> = allowed.iter().map(|&cpu| (core_of(cpu).unwrap_or(cpu), cpu)).collect();
        let speeds = ["cpu_capacity", "cpufreq/cpuinfo_max_freq"]
            .into_iter()
            .find_map(|name| cores.values().map(|&cpu| attribute(cpu, name)?.trim().parse().ok()).collect());
        (!allowed.is_empty()).then(|| Self {
            allowed: allowed.len(),
            cores: cores.len(),
            fast_cores: speeds.map_or(cores.len(), count_fast),
            quota: quota(root),
        })
    }
}

/// Counts the cores that are more than half as fast as the second fastest. The very fastest is no
/// yardstick, since many phones have a single core far above the rest.
fn count_fast(mut speeds: Vec<u64>) -> usize {
    speeds.sort_unstable_by(|a, b| b.cmp(a));
    match speeds.get(1) {
        Some(&yardstick) if yardstick > 0 => speeds.iter().filter(|&&speed| speed > yardstick / 2).count(),
        _ => speeds.len(),
    }
}

/// The tightest quota on this process's cgroups and their visible parents, in either version.
fn quota(root: &Path) -> Option<f64> {
    let groups = text(root.join("proc/self/cgroup"))?;
    let mounts = text(root.join("proc/self/mountinfo"))?;
    mounts.lines().filter_map(|mount| quota_under(root, mount, &groups)).reduce(f64::min)
}

fn quota_under(root: &Path, mount: &str, groups: &str) -> Option<f64> {
    let has_cpu = |list: &str| list.split(',').any(|name| name == "cpu");
    let (place, filesystem) = mount.split_once(" - ")?;
    let unified = match filesystem.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => true,
        ["cgroup", _, options, ..] if has_cpu(options) => false,
        _ => return None,
    };
    let group = groups.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        (if unified { controllers.is_empty() } else { has_cpu(controllers) }).then_some(Path::new(path))
    })?;
    let mut paths = place.split(' ').skip(3).map(|path| path.replace("\\040", " ").replace("\\134", "\\"));
    let (subtree, mount_point) = (paths.next()?, paths.next()?);
    let group = group.strip_prefix(subtree).ok()?;
    if group.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    let top = root.join(mount_point.trim_start_matches('/'));
    group.ancestors().filter_map(|level| quota_of(&top.join(level), unified)).reduce(f64::min)
}

/// No limit is written as `max` or `-1`, and neither parses.
fn quota_of(group: &Path, unified: bool) -> Option<f64> {
    let ratio = |time: &str, period: &str| {
        let [time, period] =
            [time, period].map(|number| number.trim().parse::<u64>().ok().filter(|&n| n > 0));
        Some(time? as f64 / period? as f64)
    };
    if unified {
        text(group.join("cpu.max"))?.split_once(' ').and_then(|(time, period)| ratio(time, period))
    } else {
        ratio(&text(group.join("cpu.cfs_quota_us"))?, &text(group.join("cpu.cfs_period_us"))?)
    }
}

/// Parses a list such as `0-3,8`.
fn cpu_list(list: &str) -> Option<BTreeSet<usize>> {
    let mut cpus = BTreeSet::new();
    for item in list.trim().split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        cpus.extend(first.parse::<usize>().ok()?..=last.parse().ok().filter(|&last| last <= MAX_CPU)?);
    }
    Some(cpus)
}

/// Thread names and mount points need not be UTF-8.
fn text(path: PathBuf) -> Option<String> {
    fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
