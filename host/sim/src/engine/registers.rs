//! The register map: what each address is, and which copies an access reaches.

use super::Processor;
use super::bank::{Bank, BlockRegister};
use crate::hardware::index;
use crate::{Fault, Model};
use std::collections::BTreeMap;
use wavetap_core::RegisterAddress;
use wavetap_core::chip::{Attributes, Control, Register};

/// The way that an access takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// Within the XCC.
    Local,
    /// Over the system management network, to this I/O die.
    Smn(u32),
    /// By chiplet addressing, to this I/O die.
    Chiplet(u32),
}

/// A register, as one XCC names it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub(super) xcc: u32,
    pub(super) route: Route,
    pub(super) register: u32,
}

impl Target {
    /// From the two address dwords of a packet. Only the chip tells an SMN address on die 1 from a chiplet address on
    /// die 0, so those are left as SMN until the register is looked up.
    pub(super) fn decode(xcc: u32, low: u32, high: u32) -> Result<Self, Fault> {
        let route = match (low >> 30, high) {
            (0, 0) => Route::Local,
            (die, 1) => Route::Smn(die),
            (1, 2..) => Route::Chiplet(high - 1),
            _ => return Err(Fault::UnknownRegister(RegisterAddress(low))),
        };
        Ok(Self {
            xcc,
            route,
            register: low & (u32::MAX >> 2),
        })
    }

    fn unknown(self) -> Fault {
        Fault::UnknownRegister(RegisterAddress(self.register))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Control(Control),
    Counter { bank: usize, port: BlockRegister },
}

/// Roles by whether the register is on a chiplet, and its address.
pub(super) type RegisterMap = BTreeMap<(bool, u32), Role>;

pub(super) fn map(model: &Model, banks: &[Bank]) -> RegisterMap {
    let key = |register: Register| (register.is_on_chiplet(), model.gpu.address(register).0);
    let controls = model
        .gpu
        .chip()
        .controls
        .iter()
        .map(|(control, register)| (key(register), Role::Control(control)));
    let counters = banks.iter().enumerate().flat_map(|(bank, registers)| {
        registers
            .ports()
            .into_iter()
            .map(move |(register, port)| (key(register), Role::Counter { bank, port }))
    });
    controls.chain(counters).collect()
}

/// The last value written to each control register of a die or an engine.
#[derive(Clone, Debug, Default)]
pub(super) struct Controls(Vec<u32>);

impl Controls {
    pub(super) fn get(&self, control: Control) -> u32 {
        self.0.get(control as usize).copied().unwrap_or(0)
    }

    pub(super) fn set(&mut self, control: Control, value: u32) {
        self.0.resize(self.0.len().max(control as usize + 1), 0);
        self.0[control as usize] = value;
    }

    /// The registers of a die that has just been powered up.
    pub(super) fn of_die() -> Self {
        let mut controls = Self::default();
        controls.set(Control::GRBM_GFX_INDEX, index::BROADCAST);
        controls.set(Control::GRBMA_GFX_INDEX, index::BROADCAST);
        controls
    }
}

fn is_per_engine(control: Control) -> bool {
    control.name().starts_with("SQ_THREAD_TRACE_")
}

impl Processor<'_> {
    pub(super) fn write(&mut self, target: Target, value: u32) -> Result<(), Fault> {
        let (role, target) = self.resolve(target)?;
        match role {
            Role::Counter { bank, port } => {
                let (die, index) = self.steering(bank, target)?;
                self.engine.banks[bank].write(&self.engine.model, die, index, port, value)
            }
            Role::Control(control) if is_per_engine(control) => {
                for engine in self.selected_engines(target.xcc)? {
                    self.write_trace_register(engine, control, value)?;
                }
                Ok(())
            }
            Role::Control(control) => {
                self.controls(control, target).set(control, value);
                let perfmon = match (control, target.route) {
                    (Control::CP_PERFMON_CNTL, _) => Some((false, target.xcc)),
                    (Control::AID_PERFMON_CNTL, Route::Chiplet(die)) => Some((true, die)),
                    _ => None,
                };
                if let Some((on_chiplet, die)) = perfmon {
                    for bank in &mut self.engine.banks {
                        if bank.block.has(Attributes::CHIPLET) == on_chiplet {
                            bank.perfmon(die, value);
                        }
                    }
                }
                Ok(())
            }
        }
    }

    /// A read under broadcast is answered by the first copy, as on hardware.
    pub(super) fn read(&mut self, target: Target) -> Result<u32, Fault> {
        let (role, target) = self.resolve(target)?;
        match role {
            Role::Counter { bank, port } => {
                let (die, index) = self.steering(bank, target)?;
                self.engine.banks[bank].read(&self.engine.model, die, index, port)
            }
            Role::Control(control) if is_per_engine(control) => {
                Ok(self.engine.tracers[self.selected_engines(target.xcc)?.start].read(control))
            }
            Role::Control(control) => Ok(self.controls(control, target).get(control)),
        }
    }

    fn resolve(&self, mut target: Target) -> Result<(Role, Target), Fault> {
        let map = &self.engine.registers;
        let shape = &self.engine.model.shape;
        if target.route == Route::Smn(1) && map.contains_key(&(true, target.register)) {
            target.route = Route::Chiplet(0);
        }
        let role = match target.route {
            Route::Chiplet(die) if die >= shape.io_dies() => None,
            Route::Chiplet(_) => map.get(&(true, target.register)),
            Route::Local => map.get(&(false, target.register)),
            Route::Smn(_) => map
                .get(&(false, target.register))
                .filter(|role| matches!(role, Role::Counter { .. })),
        };
        Ok((*role.ok_or_else(|| target.unknown())?, target))
    }

    fn controls(&mut self, control: Control, target: Target) -> &mut Controls {
        match (control, target.route) {
            (Control::COMPUTE_PERFCOUNT_ENABLE | Control::COMPUTE_THREAD_TRACE_ENABLE, _) => {
                &mut self.queue.xccs[target.xcc as usize]
            }
            (_, Route::Chiplet(die)) => &mut self.engine.io_dies[die as usize],
            _ => &mut self.engine.xccs[target.xcc as usize],
        }
    }

    /// The die that an access to a bank goes to, and the index value that picks the copies there.
    fn steering(&self, bank: usize, target: Target) -> Result<(u32, u32), Fault> {
        let outside_xccs = self.engine.banks[bank].block.has(Attributes::IO_DIE);
        match (target.route, outside_xccs) {
            (Route::Chiplet(die), _) => Ok((
                die,
                self.engine.io_dies[die as usize].get(Control::GRBMA_GFX_INDEX),
            )),
            (Route::Local, false) => Ok((
                target.xcc,
                self.engine.xccs[target.xcc as usize].get(Control::GRBM_GFX_INDEX),
            )),
            (Route::Local, true) if self.engine.model.shape.xccs == 1 => Ok((0, 0)),
            // Each I/O die has one instance.
            (Route::Smn(die), true) => Ok((0, die)),
            _ => Err(target.unknown()),
        }
    }

    /// The engines that the index of `xcc` selects, numbered across the device.
    fn selected_engines(&self, xcc: u32) -> Result<std::ops::Range<usize>, Fault> {
        let model = &self.engine.model;
        let index = self.engine.xccs[xcc as usize].get(Control::GRBM_GFX_INDEX);
        let first = (xcc * model.shape.engines) as usize;
        let count = model.shape.engines as usize;
        match model.hardware.index.engine.get(index) as usize {
            _ if index & index::ALL_ENGINES != 0 => Ok(first..first + count),
            engine if engine < count => Ok(first + engine..first + engine + 1),
            _ => Err(Fault::NoSuchCopy {
                block: "the thread trace".into(),
                index,
            }),
        }
    }
}
