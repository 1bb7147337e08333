//! Checks of whether this machine can be profiled. Nothing is changed, and no packet is submitted.

use crate::Verdict::{Failed, Passed, Skipped, Warning};
use crate::driver::{self, COMPUTE_NODE};
use crate::library::{self, Origin};
use crate::wheel::Wheel;
use crate::{
    Check, LockError, ProfilerLock, Runtime, SamplingError, SamplingOffer, SamplingSession,
};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use wavetap_core::sampling::Method;
use wavetap_host::Families;
use wavetap_host::agent::{self, Agent, System};
use wavetap_host::text::shell_word;

/// Variables through which another profiler gets into every program started from here.
const PROFILER_VARIABLES: [&str; 5] = [
    "HSA_TOOLS_LIB",
    "ROCP_TOOL_LIBRARIES",
    "ROCP_TOOL_LIB",
    "ROCPROFILER_REGISTER_LIBRARY",
    "LD_PRELOAD",
];

/// Parts of the names of libraries that program a GPU's counters.
const PROFILER_LIBRARIES: [&str; 5] = [
    "librocprofiler-sdk-tool",
    "librocprofiler64",
    "librocprof-sys",
    "librdc_rocp",
    "libwavetap_tool",
];

/// Checks the driver, each GPU, the runtime, and what else is profiling.
pub fn doctor(families: &Families) -> Vec<Check> {
    let system = agent::discover(families);
    let mut checks = vec![match &system {
        Ok(_) => compute_node(),
        Err(cause) => Check::new("driver", Failed, cause).with_fix("sudo modprobe amdgpu"),
    }];
    if let Ok(system) = &system {
        checks.extend(gpus(system, families));
        checks.extend(system.agents.first().map(profiler_ioctl));
    }
    checks.push(runtime(system.as_ref().ok()));
    if let Ok(system) = &system {
        let mut kinds = Vec::from_iter(&system.agents);
        kinds.dedup_by_key(|agent| agent.gfx);
        checks.extend(kinds.into_iter().map(|agent| pc_sampling(agent, families)));
    }
    checks.extend(python_runtime());
    checks.push(environment(|name| std::env::var(name).ok()));
    checks.push(other_profilers(Path::new("/proc")));
    checks
}

fn compute_node() -> Check {
    match driver::open_compute_node().and_then(|node| driver::interface_version(&node)) {
        Ok([major, minor]) => Check::new(
            "driver",
            Passed,
            format!("{COMPUTE_NODE} opens; KFD interface {major}.{minor}"),
        ),
        Err(cause) => no_access("driver", Path::new(COMPUTE_NODE), &cause),
    }
}

fn no_access(name: &str, node: &Path, cause: &io::Error) -> Check {
    let check = Check::new(
        name,
        Failed,
        format!("cannot open {}: {cause}", node.display()),
    );
    // Permissions give EACCES. A container that was not given the device gives ENOENT or EPERM.
    if cause.kind() == ErrorKind::NotFound || cause.raw_os_error() == Some(libc::EPERM) {
        return check.with_fix("docker run --device /dev/kfd --device /dev/dri ...");
    }
    let groups = std::fs::read_to_string("/etc/group").unwrap_or_default();
    let group = node
        .metadata()
        .ok()
        .and_then(|node| group_name(&groups, node.gid()))
        .unwrap_or("render");
    check.with_fix(format!(
        "sudo usermod -aG {group} $USER  # then log in again"
    ))
}

fn group_name(groups: &str, id: u32) -> Option<&str> {
    let named = groups
        .lines()
        .find(|line| line.split(':').nth(2).and_then(|id| id.parse().ok()) == Some(id));
    named?.split(':').next().filter(|&name| name != "root")
}

/// One GPU that cannot be profiled is only a warning if another can, as with the one built into many processors.
fn gpus(system: &System, families: &Families) -> Vec<Check> {
    let mut each: Vec<_> = system
        .agents
        .iter()
        .enumerate()
        .map(|(index, agent)| gpu(index, agent, families))
        .collect();
    if each
        .iter()
        .any(|checks| checks.iter().all(|check| check.verdict != Failed))
    {
        // One GPU can be profiled, so the faults of the others do not fail the machine.
        for check in each.iter_mut().flatten() {
            if check.verdict == Failed {
                check.verdict = Warning;
            }
        }
    } else if each.is_empty() {
        each.push(vec![
            Check::new("GPUs", Failed, "the driver lists none")
                .with_fix("sudo dmesg | grep -i -e amdgpu -e kfd"),
        ]);
    }
    let unreadable = system
        .unreadable
        .iter()
        .map(|node| Check::new("GPUs", Warning, node));
    each.into_iter().flatten().chain(unreadable).collect()
}

fn gpu(index: usize, agent: &Agent, families: &Families) -> Vec<Check> {
    let name = format!("GPU {index}");
    if let Err(missing) = families.get(agent.gfx) {
        return vec![Check::new(name, Failed, missing)];
    }
    let node = agent.render_node().unwrap_or_default();
    let access = match File::options().read(true).write(true).open(&node) {
        Ok(_) => Check::new(
            &name,
            Passed,
            format!("{}; {} opens", describe(agent), node.display()),
        ),
        Err(cause) => no_access(&name, &node, &cause),
    };
    let name = format!("{name} power");
    let power = match (
        driver::check_performance_level(agent),
        driver::performance_level(agent),
    ) {
        (Err(gated), _) => {
            let detail = format!(
                "the performance level is `{}`, at which counters can read zero",
                gated.level
            );
            Check::new(name, Failed, detail).with_fix(gated.remedy())
        }
        (Ok(()), Some((level, _))) => {
            Check::new(name, Passed, format!("the performance level is `{level}`"))
        }
        (Ok(()), None) => Check::new(name, Warning, "sysfs does not give the performance level"),
    };
    vec![access, power]
}

fn describe(agent: &Agent) -> String {
    let simulated = if agent.is_simulated() {
        "SIMULATED "
    } else {
        ""
    };
    let firmware = agent
        .node
        .property("fw_version")
        .map(|version| format!(", firmware {version}"))
        .unwrap_or_default();
    format!(
        "{simulated}{} with {} CUs{firmware}",
        agent.gfx, agent.compute_units
    )
}

fn profiler_ioctl(agent: &Agent) -> Check {
    const NAME: &str = "device-wide counting";
    let partial = |why: LockError| {
        Check::new(
            NAME,
            Warning,
            format!("partial, which does not affect `record`: {why}"),
        )
    };
    match ProfilerLock::find(agent) {
        Ok(_) if may_monitor(&std::fs::read_to_string("/proc/self/status").unwrap_or_default()) => {
            Check::new(
                NAME,
                Passed,
                "the driver has the profiler ioctl, and this process may use it",
            )
        }
        Ok(_) => partial(LockError::Denied).with_fix("sudo setcap cap_perfmon+ep PROGRAM"),
        Err(LockError::Unsupported) => {
            partial(LockError::Unsupported).with_fix("sudo apt install amdgpu-dkms")
        }
        Err(other) => partial(other),
    }
}

/// Nothing else needs PC sampling, so its absence is no warning.
fn pc_sampling(agent: &Agent, families: &Families) -> Check {
    let mut verdict = Skipped;
    let mut details = Vec::new();
    let mut lacks_driver = false;
    for method in Method::ALL {
        let offer = SamplingOffer::find(agent, families, method)
            .and_then(|offer| SamplingSession::check_runtime(&Runtime::open()?).map(|()| offer));
        lacks_driver |= matches!(
            offer,
            Err(SamplingError::NoIoctl | SamplingError::OldDriver { .. })
        );
        match offer {
            Ok(offer) => {
                verdict = Passed;
                details.push(format!("{method} at {offer}"));
            }
            Err(why) => details.push(why.to_string()),
        }
    }
    details.dedup();
    let check = Check::new(
        format!("{} PC sampling", agent.gfx),
        verdict,
        details.join("; "),
    );
    if lacks_driver {
        return check.with_fix("sudo apt install amdgpu-dkms");
    }
    check
}

fn may_monitor(process_status: &str) -> bool {
    const SYS_ADMIN_OR_PERFMON: u64 = 1 << 21 | 1 << 38;
    let effective = process_status
        .lines()
        .find_map(|line| line.strip_prefix("CapEff:"));
    effective
        .and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok())
        .is_some_and(|bits| bits & SYS_ADMIN_OR_PERFMON != 0)
}

fn runtime(system: Option<&System>) -> Check {
    const NAME: &str = "HSA runtime";
    const NEWER: &str = "export ROCM_PATH=/opt/rocm-VERSION  # 6.0 or later";
    let loaded = match library::load() {
        Ok(loaded) => loaded,
        Err(cause) => return Check::new(NAME, Failed, cause).with_fix(NEWER),
    };
    let origin = loaded.origin;
    let runtime = match Runtime::open() {
        Ok(runtime) => runtime,
        Err(cause) => {
            return Check::new(NAME, Failed, format!("{cause} (the runtime was {origin})"));
        }
    };
    // The file's full name holds the runtime's version, and its folder usually that of ROCm.
    let path = runtime
        .path()
        .and_then(|path| path.canonicalize().ok())
        .unwrap_or_default();
    let path = path.display();
    let shown = system
        .and_then(|system| runtime.gpus(system).ok())
        .map_or(0, |gpus| gpus.len());
    let listed = system.map_or(0, |system| system.agents.len());
    let detail = format!("{path} shows {shown} of {listed} GPUs; it was {origin}");
    match shown {
        _ if !runtime.can_intercept() => Check::new(
            NAME,
            Failed,
            format!("{path} is from before ROCm 6.0, which `record` needs"),
        )
        .with_fix(NEWER),
        0 if std::env::var_os("ROCR_VISIBLE_DEVICES").is_some() => {
            Check::new(NAME, Failed, detail).with_fix("unset ROCR_VISIBLE_DEVICES")
        }
        0 => Check::new(NAME, Failed, detail),
        _ => Check::new(NAME, Passed, detail),
    }
}

/// The runtime of the active Python environment, if it is not the one that was checked. A process can start only one.
fn python_runtime() -> Option<Check> {
    if matches!(library::loaded()?.origin, Origin::Wheel(_)) {
        return None;
    }
    let wheel = Wheel::active()?;
    let checked = Runtime::open().ok().and_then(|runtime| runtime.path());
    let real_path = |path: &Path| path.canonicalize().ok();
    if checked.is_some_and(|checked| real_path(&checked) == real_path(&wheel.library)) {
        return None;
    }
    let detail = format!(
        "python3's {} package has its own, {}, which was not checked",
        wheel.package,
        wheel.library.display()
    );
    let fix = format!(
        "ROCM_PATH={} wavetap doctor  # likewise selftest",
        shell_word(&wheel.root)
    );
    Some(Check::new("Python's runtime", Skipped, detail).with_fix(fix))
}

fn environment(variable: impl Fn(&str) -> Option<String>) -> Check {
    let names_a_profiler = |name: &&str| {
        let is_profiler = |value: &String| {
            *name != "LD_PRELOAD" || ["rocprof", "roctracer"].iter().any(|it| value.contains(it))
        };
        variable(name)
            .filter(is_profiler)
            .is_some_and(|value| !value.is_empty())
    };
    match PROFILER_VARIABLES
        .into_iter()
        .filter(names_a_profiler)
        .collect::<Vec<_>>()
        .join(" ")
    {
        set if set.is_empty() => Check::new("environment", Passed, "it loads no other profiler"),
        set => Check::new(
            "environment",
            Warning,
            format!("another profiler is named in {set}"),
        )
        .with_fix(format!("unset {set}")),
    }
}

/// Two profilers on one GPU overwrite each other's counters, and neither is told.
fn other_profilers(processes: &Path) -> Check {
    const NAME: &str = "other profilers";
    let profiler = |entry: std::fs::DirEntry| {
        let pid: u32 = entry
            .file_name()
            .to_str()?
            .parse()
            .ok()
            .filter(|&pid| pid != std::process::id())?;
        let maps = std::fs::read(entry.path().join("maps")).ok()?;
        let maps = String::from_utf8_lossy(&maps);
        let uses_gpu = maps.contains("libhsa-runtime64");
        let library = PROFILER_LIBRARIES
            .iter()
            .find(|library| uses_gpu && maps.contains(*library))?;
        let program = std::fs::read_to_string(entry.path().join("comm")).unwrap_or_default();
        Some((
            pid.to_string(),
            format!("process {pid} ({}) has {library}", program.trim()),
        ))
    };
    let entries = std::fs::read_dir(processes).into_iter().flatten().flatten();
    let (pids, found): (Vec<_>, Vec<_>) = entries.filter_map(profiler).unzip();
    if found.is_empty() {
        return Check::new(
            NAME,
            Passed,
            "none among the processes that this user may inspect",
        );
    }
    Check::new(NAME, Warning, found.join("; ")).with_fix(format!(
        "kill {}  # or wait, or use another GPU",
        pids.join(" ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fix_for_a_node_depends_on_why_it_does_not_open() {
        let fix = |errno| {
            no_access(
                "",
                Path::new("/nowhere"),
                &io::Error::from_raw_os_error(errno),
            )
            .fix
            .unwrap()
        };
        assert!(fix(libc::EACCES).starts_with("sudo usermod -aG render"));
        assert!(
            fix(libc::ENOENT).contains("--device /dev/kfd")
                && fix(libc::EPERM) == fix(libc::ENOENT)
        );
        assert_eq!(
            [44, 0].map(|id| group_name("root:x:0:\nvideo:x:44:ann\n", id)),
            [Some("video"), None]
        );
    }

    #[test]
    fn only_variables_that_load_a_profiler_are_blamed() {
        let check = environment(|name| match name {
            "HSA_TOOLS_LIB" => Some("librocprofiler64.so".into()),
            "LD_PRELOAD" => Some("libjemalloc.so".into()),
            _ => Some(String::new()),
        });
        assert_eq!(
            (check.verdict, check.fix.as_deref()),
            (Warning, Some("unset HSA_TOOLS_LIB"))
        );
    }

    #[test]
    fn a_process_is_a_profiler_if_it_has_both_the_runtime_and_a_tool() {
        let processes = tempfile::tempdir().unwrap();
        let tool = "librocprofiler-sdk-tool.so";
        for (pid, maps) in [
            ("4000001", tool.to_owned()),
            ("4000002", format!("libhsa-runtime64.so.1\n{tool}")),
        ] {
            std::fs::create_dir(processes.path().join(pid)).unwrap();
            std::fs::write(processes.path().join(pid).join("maps"), maps).unwrap();
        }
        assert!(
            other_profilers(processes.path())
                .fix
                .unwrap()
                .starts_with("kill 4000002 ")
        );
    }

    #[test]
    fn either_capability_allows_the_lock() {
        let allowed = ["0000004000000000", "0000000000200000", "00000000a80425fb"];
        assert_eq!(
            allowed.map(|bits| may_monitor(&format!("CapPrm:\tffff\nCapEff:\t{bits}\n"))),
            [true, true, false]
        );
    }
}
