//! What the operating system says about processors.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use quernel_base::prelude::*;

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
    /// How many threads can run at once without waiting for a CPU or being throttled by a cgroup quota.
    pub usable: usize,
}

impl Cpus {
    pub fn detect() -> Self {
        let usable = std::thread::available_parallelism().map_or(1, usize::from);
        #[cfg(target_os = "macos")]
        let described = Self::ask(quernel_base::sysctl::sysctl, usable);
        #[cfg(not(target_os = "macos"))]
        let described = None;
        let has_files = cfg!(any(target_os = "linux", target_os = "android"));
        let described = if has_files { Self::read(Path::new("/"), usable) } else { described };
        described.unwrap_or_else(|| {
            #[cfg(windows)]
            let cores = num_cpus::get_physical().clamp(1, usable);
            #[cfg(not(windows))]
            let cores = usable;
            Self { allowed: usable, cores, fast_cores: cores, usable }
        })
    }

    /// Asks macOS, which since version 12 lists the kinds of core, fastest first. The second kind is most often
    /// for efficiency, but an M5 Pro has its performance cores there, below a few "super" ones.
    #[cfg(any(target_os = "macos", test))]
    fn ask(sysctl: impl Fn(&str) -> Option<Vec<u8>>, usable: usize) -> Option<Self> {
        let count = |name: &str| {
            let count = i32::from_ne_bytes(sysctl(name)?.try_into().ok()?);
            usize::try_from(count).ok().filter(|&count| count > 0)
        };
        let cores = count("hw.physicalcpu")?.min(usable);
        let is_second_fast = sysctl("hw.perflevel1.name").is_some_and(|name| name == b"Performance\0");
        let second = count("hw.perflevel1.physicalcpu").filter(|_| is_second_fast).unwrap_or(0);
        let fast_cores = count("hw.perflevel0.physicalcpu").map_or(cores, |first| cores.min(first + second));
        Some(Self { allowed: usable, cores, fast_cores, usable })
    }

    /// Reads `proc` and `sys` under `root`. Only the affinity mask is required.
    fn read(root: &Path, usable: usize) -> Option<Self> {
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
            usable: usable.min(allowed.len()),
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

/// Parses a list such as `0-3,8`.
fn cpu_list(list: &str) -> Option<BTreeSet<usize>> {
    let mut cpus = BTreeSet::new();
    for item in list.trim().split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        cpus.extend(first.parse::<usize>().ok()?..=last.parse().ok().filter(|&last| last <= MAX_CPU)?);
    }
    Some(cpus)
}

/// Thread names need not be UTF-8.
fn text(path: PathBuf) -> Option<String> {
    fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) use placement::{current, leave};

#[cfg(any(target_os = "linux", target_os = "android"))]
#[allow(unsafe_code)]
mod placement {
    /// The CPU that the calling thread is on.
    pub fn current() -> Option<usize> {
        // SAFETY: the call takes no arguments and has no preconditions.
        usize::try_from(unsafe { libc::sched_getcpu() }).ok()
    }

    /// Moves the calling thread off `cpu` if it is allowed another, and leaves its affinity as it was.
    pub fn leave(cpu: usize) {
        let size = size_of::<libc::cpu_set_t>();
        // SAFETY: a set is plain bits, of which zeroes are valid; each call is given its true size;
        // and `cpu` is checked to be within it.
        unsafe {
            let mut allowed: libc::cpu_set_t = std::mem::zeroed();
            if cpu < 8 * size && libc::sched_getaffinity(0, size, &mut allowed) == 0 {
                let mut others = allowed;
                libc::CPU_CLR(cpu, &mut others);
                if libc::sched_setaffinity(0, size, &others) == 0 {
                    libc::sched_setaffinity(0, size, &allowed);
                }
            }
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod placement {
    pub fn current() -> Option<usize> {
        None
    }

    pub fn leave(_cpu: usize) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A mock of `/proc` and `/sys`.
    struct Machine(tempfile::TempDir);

    impl Machine {
        fn new(online: &str, allowed: &str) -> Self {
            Self(tempfile::tempdir().unwrap())
                .file("sys/devices/system/cpu/online", online)
                .file("proc/self/status", &format!("Cpus_allowed:\tff\nCpus_allowed_list:\t{allowed}"))
        }

        fn file(self, path: &str, line: &str) -> Self {
            let path = self.0.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{line}\n")).unwrap();
            self
        }

        /// Gives each CPU in turn a word of `values`.
        fn each(self, attribute: &str, values: &str) -> Self {
            values.split(' ').enumerate().fold(self, |machine, (cpu, value)| {
                machine.file(&format!("sys/devices/system/cpu/cpu{cpu}/{attribute}"), value)
            })
        }

        fn cpus(&self) -> Cpus {
            Cpus::read(self.0.path(), 8).unwrap()
        }

        fn counts(&self) -> [usize; 3] {
            let cpus = self.cpus();
            [cpus.allowed, cpus.cores, cpus.fast_cores]
        }
    }

    #[test]
    fn siblings_count_once_within_the_affinity_mask() {
        let smt = |allowed| {
            Machine::new("0-7", allowed)
                .each("topology/thread_siblings_list", "0,4 1,5 2,6 3,7 0,4 1,5 2,6 3,7")
        };
        assert_eq!(smt("0-255").counts(), [8, 4, 4]);
        assert_eq!(smt("0,4").counts(), [2, 1, 1]);
        assert_eq!(smt("1,4-5").counts(), [3, 2, 2]);
    }

    #[test]
    fn little_cores_are_left_out() {
        let phone =
            |allowed, capacities| Machine::new("0-7", allowed).each("cpu_capacity", capacities).counts();
        assert_eq!(phone("0-7", "381 381 381 381 1024 1024 1024 1024"), [8, 8, 4]);
        assert_eq!(phone("0-7", "325 325 325 325 828 828 828 1024"), [8, 8, 4]);
        assert_eq!(phone("0-7", "160 160 160 160 498 498 498 1024"), [8, 8, 4]);
        assert_eq!(phone("0-7", "765 765 765 765 765 765 1024 1024"), [8, 8, 8]);
        assert_eq!(
            phone("0-3", "325 325 325 325 828 828 828 1024"),
            [4, 4, 4],
            "only little ones are allowed"
        );
    }

    #[test]
    fn e_cores_count_unless_they_are_half_as_fast() {
        let hybrid = |attribute, speeds| {
            let siblings = "0-1 0-1 2-3 2-3 4 5 6 7";
            Machine::new("0-7", "0-7").each("topology/thread_siblings_list", siblings).each(attribute, speeds)
        };
        assert_eq!(hybrid("cpu_capacity", "1024 1024 1024 1024 620 620 310 310").counts(), [8, 6, 4]);
        assert_eq!(hybrid("cpufreq/cpuinfo_max_freq", "50 50 50 50 38 38 25 25").counts(), [8, 6, 4]);
    }

    /// The counts of a Mac with so many logical and physical cores, and these kinds of them.
    fn mac(logical: usize, physical: i32, kinds: &[(&str, i32)]) -> Option<[usize; 3]> {
        let mut values = BTreeMap::from([("hw.physicalcpu".to_owned(), physical.to_ne_bytes().to_vec())]);
        for (level, (name, count)) in kinds.iter().enumerate() {
            values.insert(format!("hw.perflevel{level}.name"), format!("{name}\0").into());
            values.insert(format!("hw.perflevel{level}.physicalcpu"), count.to_ne_bytes().into());
        }
        Cpus::ask(|name| values.get(name).cloned(), logical)
            .map(|cpus| [cpus.allowed, cpus.cores, cpus.fast_cores])
    }

    #[test]
    fn a_macs_efficiency_cores_are_left_out() {
        assert_eq!(mac(10, 10, &[("Performance", 4), ("Efficiency", 6)]), Some([10, 10, 4]));
        assert_eq!(mac(10, 10, &[("Super", 4), ("Efficiency", 6)]), Some([10, 10, 4]));
        assert_eq!(mac(18, 18, &[("Super", 6), ("Performance", 12)]), Some([18, 18, 18]));
        assert_eq!(mac(16, 8, &[("Standard", 8)]), Some([16, 8, 8]));
        assert_eq!(mac(8, 8, &[]), Some([8, 8, 8]), "before macOS 12");
    }

    #[test]
    fn a_macs_impossible_counts_are_not_believed() {
        assert_eq!(mac(2, 10, &[("Performance", 8), ("Efficiency", 2)]), Some([2, 2, 2]));
        assert_eq!(mac(4, 4, &[("Performance", 0), ("Efficiency", 4)]), Some([4, 4, 4]));
        assert_eq!(mac(4, -1, &[]), None);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn leaving_a_cpu_keeps_the_affinity() {
        let before = Cpus::detect();
        let moves = |_: &u32| {
            let cpu = current().unwrap();
            leave(cpu);
            current() != Some(cpu)
        };
        // The kernel is free to move the thread back, or away unasked, but seldom does either so soon.
        let moved = (0..20).filter(moves).count();
        assert_eq!(moved > 10, before.allowed > 1, "it moved {moved} times of 20");
        leave(usize::MAX);
        assert_eq!(Cpus::detect(), before);
    }

    #[test]
    fn garbled_files_are_not_believed() {
        for allowed in ["", "x", "3-1", "9", "0-99999999999"] {
            assert_eq!(Cpus::read(Machine::new("0-3", allowed).0.path(), 4), None, "{allowed}");
        }
        assert_eq!(Machine::new("0-3", "0-3").each("cpu_capacity", "1024 1024 ? 100").counts(), [4, 4, 4]);
    }
}
