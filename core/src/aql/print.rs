//! AQL packets as text.

use super::{AqlPacket, KernelLaunch, Scope, Signal, View};
use crate::GpuAddress;
use core::fmt;

impl View<'_> {
    /// The name of its kind.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Pm4(_) => "VENDOR_PM4",
            Self::KernelDispatch(_) => "KERNEL_DISPATCH",
            Self::ClusterDispatch(_) => "VENDOR_DISPATCH",
            Self::BarrierAnd(_) => "BARRIER_AND",
            Self::BarrierOr(_) => "BARRIER_OR",
            Self::InterceptMarker(_) => "INTERCEPT_MARKER",
            Self::Other => "OTHER",
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["none", "agent", "system", "reserved"][usize::from(self.0)])
    }
}

fn write_launch(
    f: &mut fmt::Formatter<'_>,
    launch: KernelLaunch,
    arguments: GpuAddress,
) -> fmt::Result {
    write!(f, " kernel={} arguments={arguments}", launch.kernel_object)?;
    let [x, y, z] = launch.grid;
    write!(f, " grid={x}x{y}x{z}")?;
    let [x, y, z] = launch.workgroup;
    write!(f, " workgroup={x}x{y}x{z}")?;
    write!(
        f,
        " scratch={} lds={}",
        launch.private_segment_bytes, launch.group_segment_bytes
    )
}

/// One line: the kind, its fields, then whatever the header and the signal ask for.
impl fmt::Display for AqlPacket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let view = self.view();
        write!(f, "{:15}", view.name())?;
        match view {
            View::Null => return Ok(()),
            View::Other => {
                for dword in self.dwords() {
                    write!(f, " {dword:08x}")?;
                }
                return Ok(());
            }
            View::Pm4(pm4) => write!(
                f,
                " address={} dwords={}",
                pm4.commands.address(),
                pm4.commands.dwords()
            )?,
            View::KernelDispatch(kernel) => write_launch(f, kernel.into(), kernel.arguments)?,
            View::ClusterDispatch(kernel) => {
                write_launch(f, kernel.into(), kernel.arguments)?;
                let [x, y, z] = kernel.cluster;
                write!(f, " cluster={x}x{y}x{z}")?;
                if kernel.dependency != Signal::default() {
                    write!(f, " wait={:#x}", kernel.dependency.0)?;
                }
            }
            View::BarrierAnd(barrier) | View::BarrierOr(barrier) => {
                for signal in barrier.signals {
                    if signal.0 != 0 {
                        write!(f, " wait={:#x}", signal.0)?;
                    }
                }
            }
            View::InterceptMarker(marker) => {
                write!(
                    f,
                    " callback={:#x} user_data={:x?}",
                    marker.callback, marker.user_data
                )?;
            }
        }
        if self.header.barrier() {
            f.write_str(" barrier")?;
        }
        let (acquire, release) = self.header.fences();
        if (acquire, release) != (Scope::NONE, Scope::NONE) {
            write!(f, " acquire={acquire} release={release}")?;
        }
        match (view, self.completion_signal.0) {
            (View::InterceptMarker(_), _) | (_, 0) => Ok(()),
            (_, signal) => write!(f, " signal={signal:#x}"),
        }
    }
}

impl fmt::Debug for AqlPacket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
