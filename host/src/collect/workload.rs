//! One of wavetap's own kernels, ready to run.

use crate::device::{Buffer, Device, DeviceError, LoadedCode, LoadedKernel, Purpose};
use crate::kernel::Kernel;
use wavetap_core::aql::{AqlPacket, KernelDispatch};

/// A [`Kernel`] on a device, with its buffer and arguments: something to measure.
///
/// After a timeout the kernel may still be running, so leak this with [`std::mem::forget`].
pub struct Workload {
    code: LoadedCode,
    kernel: LoadedKernel,
    data: Box<dyn Buffer>,
    arguments: Box<dyn Buffer>,
}

impl Workload {
    /// Loads `kernel` and allocates its memory.
    pub fn new(device: &dyn Device, kernel: &Kernel) -> Result<Self, DeviceError> {
        let code = device.load(kernel.elf())?;
        let data = device.allocate(Purpose::Shared, Kernel::BUFFER_BYTES as usize)?;
        let mut arguments = device.allocate(Purpose::Results, Kernel::ARGUMENT_BYTES as usize)?;
        arguments.write(0, &data.address().0.to_le_bytes())?;
        Ok(Self {
            kernel: code.kernel(kernel.name())?.clone(),
            code,
            data,
            arguments,
        })
    }

    /// The workload's code object, as a [`TraceCollector`](super::TraceCollector) takes it.
    pub fn code(&self) -> &[LoadedCode] {
        std::slice::from_ref(&self.code)
    }

    /// The buffer that the kernel works on.
    pub fn data(&self) -> &dyn Buffer {
        &*self.data
    }

    /// A dispatch of `workgroups` of [`Kernel::WORKGROUP_SIZE`] work-items, as many as a grid holds.
    pub fn dispatch(&self, workgroups: u32) -> AqlPacket {
        let grid = workgroups.min(u32::MAX / Kernel::WORKGROUP_SIZE) * Kernel::WORKGROUP_SIZE;
        let workgroup = [Kernel::WORKGROUP_SIZE as u16, 1, 1];
        let mut packet = KernelDispatch::new(
            self.kernel.descriptor,
            self.arguments.address(),
            [grid, 1, 1],
            workgroup,
        );
        packet.group_segment_bytes = self.kernel.lds_bytes;
        packet.private_segment_bytes = self.kernel.scratch_bytes;
        AqlPacket::from(packet).fenced()
    }
}
