//! The warnings about a dispatch that takes too long.

use crate::results::title;
use crate::serialiser::Alarm;
use wavetap_capture::rocprof_csv::Dispatch;
use wavetap_record::inside::{Recorder, Trouble};

pub(crate) fn raise(
    recorder: &Recorder,
    alarm: Alarm,
    dispatch: &Dispatch,
    has_kernel_ended: bool,
) {
    let dispatch = title(dispatch);
    let settings = recorder.settings();
    let after = match alarm {
        Alarm::Hung => settings.kernel_timeout.unwrap_or_default(),
        _ => settings.watchdog,
    };
    recorder.notice(match alarm {
        Alarm::Slow if has_kernel_ended => Trouble::CommandsStuck { dispatch, after },
        Alarm::Slow => Trouble::Slow { dispatch, after },
        Alarm::Stalled | Alarm::StalledForGood => Trouble::Stalled { dispatch, after },
        Alarm::Hung if has_kernel_ended => Trouble::CommandsHung { dispatch, after },
        Alarm::Hung => Trouble::Hung { dispatch, after },
    });
    if alarm == Alarm::StalledForGood {
        recorder.notice(Trouble::StalledForGood);
    }
}
