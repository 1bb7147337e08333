//! The promise that what was started is stopped.

use super::{CollectError, DEFAULT_TIMEOUT};
use crate::device::{Device, DeviceError, KernelTime};
use std::time::Duration;
use wavetap_core::aql::AqlPacket;

/// How long to wait for a stop after something has already gone wrong.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(1);

/// Buffers that the GPU uses between a start and `stop`.
pub(super) struct Session<'a, Buffers> {
    device: &'a dyn Device,
    pub(super) timeout: Duration,
    /// Taken only to be leaked.
    buffers: Option<Buffers>,
    stop: AqlPacket,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Stopped,
    Running,
    /// Something failed, and no stop has completed since.
    Unknown,
}

impl<'a, Buffers> Session<'a, Buffers> {
    pub(super) fn new(device: &'a dyn Device, buffers: Buffers, stop: AqlPacket) -> Self {
        Self {
            device,
            timeout: DEFAULT_TIMEOUT,
            buffers: Some(buffers),
            stop,
            state: State::Stopped,
        }
    }

    pub(super) fn buffers(&self) -> &Buffers {
        self.buffers
            .as_ref()
            .expect("they are there until the drop")
    }

    /// The buffers for changing, once the GPU has let go of them.
    pub(super) fn idle_buffers(&mut self) -> Result<&mut Buffers, DeviceError> {
        self.stop()?;
        Ok(self
            .buffers
            .as_mut()
            .expect("they are there until the drop"))
    }

    pub(super) fn check_running(&self) -> Result<(), CollectError> {
        if self.state == State::Running {
            Ok(())
        } else {
            Err(CollectError::NotStarted)
        }
    }

    /// Runs packets that start the collection, or that need it to be running.
    pub(super) fn run(&mut self, packets: &[AqlPacket]) -> Result<Vec<KernelTime>, DeviceError> {
        self.submit(packets, State::Running)
    }

    /// Runs the parts in one batch, with the stop behind them.
    pub(super) fn run_and_stop(
        &mut self,
        parts: &[&[AqlPacket]],
    ) -> Result<Vec<KernelTime>, DeviceError> {
        let batch: Vec<_> = parts
            .iter()
            .copied()
            .flatten()
            .chain([&self.stop])
            .copied()
            .collect();
        self.submit(&batch, State::Stopped)
    }

    pub(super) fn stop(&mut self) -> Result<(), DeviceError> {
        if self.state == State::Stopped {
            Ok(())
        } else {
            self.run_and_stop(&[]).map(drop)
        }
    }

    fn submit(
        &mut self,
        packets: &[AqlPacket],
        then: State,
    ) -> Result<Vec<KernelTime>, DeviceError> {
        tracing::debug!(packets = packets.len(), "submitting");
        self.state = State::Unknown;
        let outcome = self.device.run(packets, self.timeout);
        match &outcome {
            Ok(_) => self.state = then,
            Err(error) => {
                tracing::warn!(%error, "stopping after a failure");
                self.clean_up();
            }
        }
        outcome
    }

    fn clean_up(&mut self) {
        if self.state != State::Stopped
            && self
                .device
                .run(&[self.stop], self.timeout.min(CLEAN_UP_TIMEOUT))
                .is_ok()
        {
            self.state = State::Stopped;
        }
    }
}

impl<Buffers> Drop for Session<'_, Buffers> {
    fn drop(&mut self) {
        self.clean_up();
        if self.state != State::Stopped {
            tracing::warn!("the GPU did not confirm the stop, so its buffers are leaked");
            std::mem::forget(self.buffers.take());
        }
    }
}
