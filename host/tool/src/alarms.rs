//! What the user is told when a dispatch takes too long.

use crate::results::title;
use crate::serialiser::Alarm;
use wavetap_capture::rocprof_csv::Dispatch;
use wavetap_record::inside::{Recorder, Severity};

pub(crate) fn raise(
    recorder: &Recorder,
    alarm: Alarm,
    dispatch: &Dispatch,
    has_kernel_ended: bool,
) {
    let dispatch = title(dispatch);
    let watchdog = recorder.settings().watchdog;
    let timeout = recorder.settings().kernel_timeout.unwrap_or_default();
    let stalled = format!(
        "{dispatch} has kept another queue waiting for {watchdog:?}, so every gate is opened; leave kernels that \
         must overlap out with --kernel-exclude-regex, or if it is only slow, raise --watchdog"
    );
    let stuck_behind = |time| {
        format!(
            "{dispatch} ended, but wavetap's commands behind it did not within {time:?}; please report this with \
             the output of `wavetap selftest`"
        )
    };
    let (severity, text) = match alarm {
        Alarm::Slow if has_kernel_ended => (Severity::Warning, stuck_behind(watchdog)),
        Alarm::Slow => (
            Severity::Warning,
            format!("{dispatch} is still running after {watchdog:?}"),
        ),
        Alarm::Stalled => (Severity::Warning, stalled),
        Alarm::StalledForGood => (
            Severity::Failed,
            format!("{stalled}. After three such waits, no more is profiled"),
        ),
        Alarm::Hung if has_kernel_ended => (
            Severity::Hung,
            format!("the GPU hangs: {}", stuck_behind(timeout)),
        ),
        Alarm::Hung => (
            Severity::Hung,
            format!(
                "the GPU hangs: {dispatch} has not finished after {timeout:?}; if the kernel is only slow, raise \
                 --kernel-timeout"
            ),
        ),
    };
    recorder.notice(severity, text);
}
