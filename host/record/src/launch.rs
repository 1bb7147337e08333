//! Runs the program once with the tool library in it, and follows what its processes report.

use crate::journal::{ProcessLog, Reader};
use crate::request::{FOLDER_VARIABLE, Request};
use crate::roctx_stand_in;
use crate::trouble::{Notice, Severity};
use crate::{RecordError, RequestError, ToolLibrary};
use rustix::process::{Pid, Signal, kill_process};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use wavetap_capture::output::{SignalRelay, WriteError};
use wavetap_capture::process::Process;

/// The variable that makes HIP ring the hardware's doorbell without the runtime.
pub const DIRECT_DOORBELL: &str = "DEBUG_CLR_DIRECT_DOORBELL";

const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// How long a hung program gets to end by itself.
const GRACE: Duration = Duration::from_secs(3);

/// A launch of the program that has ended.
pub(crate) struct Ended {
    pub(crate) status: ExitStatus,
    /// In the order in which the processes started the runtime.
    pub(crate) logs: Vec<ProcessLog>,
}

pub(crate) fn launch(
    request: &Request,
    program: &[OsString],
    tool: &ToolLibrary,
    mut on_notice: impl FnMut(Option<&Process>, &Notice),
) -> Result<Ended, RecordError> {
    let (name, arguments) = program.split_first().ok_or(RequestError::NoProgram)?;
    let folder = prepare_folder(request)?;
    let mut command = Command::new(name);
    command.args(arguments).env(FOLDER_VARIABLE, folder.path());
    command.envs(loading_variables(&tool.path, |name| std::env::var_os(name)));
    command.envs(search_path(folder.path(), tool)?);
    if request.settings.divert_output {
        command.stdout(std::io::stderr());
    }
    let cannot_run = |cause| RecordError::Program {
        program: name.into(),
        cause,
    };
    let mut child = command.spawn().map_err(cannot_run)?;
    tracing::info!(pid = child.id(), pass = request.pass, tool = %tool.path.display(), "started the program");
    let mut reader = Reader::new(folder.path());
    let status =
        follow(&mut child, &mut reader, folder.path(), &mut on_notice).map_err(cannot_run)?;
    tracing::info!(%status, processes = reader.logs.len(), "the program has ended");
    let mut logs = Vec::from_iter(reader.logs.into_values());
    for log in &mut logs {
        log.outlives_program =
            log.tally.is_none() && !log.is_left_out && live_process(log, folder.path()).is_some();
    }
    Ok(Ended { status, logs })
}

/// The folder for the request and the journals lies among the results, which is the one place that every node is known to share.
fn prepare_folder(request: &Request) -> Result<TempDir, RecordError> {
    let parent = request.common_folder()?;
    let prepare = || {
        std::fs::create_dir_all(&parent)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix(".wavetap-run-")
            .permissions(private)
            .tempdir_in(&parent)?;
        request.write(folder.path()).map(|()| folder)
    };
    Ok(prepare().map_err(|cause| WriteError::new(&parent, cause))?)
}

/// The loader's search path, with a stand-in for ROCTx first. A program that opens ROCTx by name passes a preloaded library by.
fn search_path(
    folder: &Path,
    tool: &ToolLibrary,
) -> Result<Option<(&'static str, OsString)>, WriteError> {
    const VARIABLE: &str = "LD_LIBRARY_PATH";
    // The loader would split or expand such a name.
    if folder
        .as_os_str()
        .as_bytes()
        .iter()
        .any(|byte| b":;$".contains(byte))
    {
        return Ok(None);
    }
    roctx_stand_in::write(folder, &tool.path).map_err(|cause| WriteError::new(folder, cause))?;
    let mut path = folder.as_os_str().to_owned();
    if let Some(inherited) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        path.push(":");
        path.push(inherited);
    }
    Ok(Some((VARIABLE, path)))
}

/// The variables that get the library into a program and its children, added to what `inherited` gives.
fn loading_variables(
    library: &Path,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> Vec<(&'static str, OsString)> {
    let path = library.as_os_str().as_bytes();
    let extended = |name, separator: &[u8], value: &[u8]| {
        let before = inherited(name).unwrap_or_default().into_vec();
        let parts = [&before, value].into_iter().filter(|part| !part.is_empty());
        (
            name,
            OsString::from_vec(parts.collect::<Vec<_>>().join(separator)),
        )
    };
    // The runtime splits this list at blanks, and takes quotes and backslashes as a shell does.
    let mut quoted = vec![b'"'];
    for &byte in path {
        if matches!(byte, b'"' | b'\\') {
            quoted.push(b'\\');
        }
        quoted.push(byte);
    }
    quoted.push(b'"');
    // With a rocprofiler-sdk client in the process, as in recent PyTorch, the runtime would skip every other tool.
    let mut variables = vec![
        extended("HSA_TOOLS_LIB", b" ", &quoted),
        ("HSA_TOOLS_DISABLE_REGISTER", "1".into()),
    ];
    // With this one set, HIP writes to the hardware's doorbell itself, and an intercepted queue never hears of it.
    if inherited(DIRECT_DOORBELL).is_some() {
        variables.push((DIRECT_DOORBELL, "0".into()));
    }
    // Some programs overwrite the first variable, but the runtime also finds a tool that is already loaded.
    if !path.iter().any(|byte| b" :".contains(byte)) {
        variables.push(extended("LD_PRELOAD", b":", path));
        // AddressSanitizer would refuse to start behind a preloaded library.
        variables.push(extended("ASAN_OPTIONS", b":", b"verify_asan_link_order=0"));
    }
    variables
}

/// Passes on what the program's processes report until it ends, and ends it if one of them says that the GPU hangs.
fn follow(
    child: &mut Child,
    reader: &mut Reader,
    folder: &Path,
    on_notice: &mut impl FnMut(Option<&Process>, &Notice),
) -> std::io::Result<ExitStatus> {
    // The launcher outlives the signals that are meant for its program, so that it can say what was saved.
    let _relay = SignalRelay::to(child);
    let started = Instant::now();
    let mut hung_since = None;
    loop {
        let status = child.try_wait()?;
        reader.poll(&mut *on_notice);
        let hung = Vec::from_iter(
            reader
                .logs
                .values()
                .filter(|log| log.worst_severity() == Some(Severity::Hung)),
        );
        let signal = match hung_since {
            None if !hung.is_empty() => Some(Signal::TERM),
            Some(since) if status.is_some() || Instant::now() > since + GRACE => Some(Signal::KILL),
            _ => None,
        };
        if let Some(signal) = signal {
            hung_since.get_or_insert_with(Instant::now);
            let mut pids = Vec::from_iter(hung.iter().filter_map(|log| live_process(log, folder)));
            if status.is_none() {
                pids.push(Pid::from_child(child));
            }
            for pid in pids {
                let _ = kill_process(pid, signal);
            }
        }
        if let Some(status) = status {
            return Ok(status);
        }
        std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(1), LONGEST_PAUSE));
    }
}

/// The id of the process that wrote `log`, if it is alive on this machine.
///
/// An id alone could be that of a stranger, in another container or by reuse, so its environment must name `folder`.
fn live_process(log: &ProcessLog, folder: &Path) -> Option<Pid> {
    let process = log.process.as_ref()?;
    if process.hostname != Process::current().hostname {
        return None;
    }
    let environment = std::fs::read(format!("/proc/{}/environ", process.pid)).ok()?;
    let ours = [
        FOLDER_VARIABLE.as_bytes(),
        b"=",
        folder.as_os_str().as_bytes(),
    ]
    .concat();
    if !environment
        .split(|&byte| byte == 0)
        .any(|variable| variable == ours)
    {
        return None;
    }
    Pid::from_raw(process.pid.try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(library: &str, name: &str) -> Option<OsString> {
        let inherited =
            |name: &str| matches!(name, "LD_PRELOAD" | "HSA_TOOLS_LIB").then(|| "theirs.so".into());
        loading_variables(Path::new(library), inherited)
            .into_iter()
            .find(|(it, _)| *it == name)
            .map(|(_, value)| value)
    }

    #[test]
    fn the_library_comes_after_what_the_user_loads() {
        assert_eq!(
            variable("/c/tool.so", "LD_PRELOAD").unwrap(),
            "theirs.so:/c/tool.so"
        );
        assert_eq!(
            variable("/c/tool.so", "HSA_TOOLS_LIB").unwrap(),
            r#"theirs.so "/c/tool.so""#
        );
    }

    #[test]
    fn a_path_that_the_loader_would_split_is_quoted_for_the_runtime_and_not_preloaded() {
        assert_eq!(
            variable(r#"/my "c"/t.so"#, "HSA_TOOLS_LIB").unwrap(),
            r#"theirs.so "/my \"c\"/t.so""#
        );
        assert_eq!(variable("/my c/t.so", "LD_PRELOAD"), None);
    }
}
