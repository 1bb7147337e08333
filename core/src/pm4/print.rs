//! Packets to text.

use super::registers::{CONFIG, SH, UCONFIG};
use super::{Packet, RegisterPath, Value};
use crate::chip::Control;
use crate::topology::Gpu;
use core::fmt;

impl Packet<'_> {
    /// Its fields by name. With a `gpu`, registers have names too.
    pub fn fields<'g>(
        &self,
        gpu: Option<&Gpu<'g>>,
    ) -> impl Iterator<Item = (&'static str, Value<'g>)> {
        (0..)
            .map_while(|index| self.field(index))
            .map(
                move |(name, value)| match (self.register_base(name), value) {
                    (Some(base), Value::Bits(operand)) => {
                        (name, register(gpu, operand + u64::from(base)))
                    }
                    _ => (name, value),
                },
            )
    }

    /// One line of text: the opcode, then the fields. Flags that are off and counts of zero are left out.
    pub fn display<'l>(&'l self, gpu: Option<&'l Gpu<'l>>) -> impl fmt::Display + 'l {
        PacketLine { packet: self, gpu }
    }

    /// If `field` names a register, the address that it counts from.
    fn register_base(&self, field: &str) -> Option<u32> {
        match (self, field) {
            (Self::SetConfigReg(_), "register") => Some(CONFIG.start),
            (Self::SetShReg(_), "register") => Some(SH.start),
            (Self::SetUconfigReg(_), "register") => Some(UCONFIG.start),
            (Self::CopyData(copy), "source") if copy.from().is_register() => Some(0),
            (Self::CopyData(copy), "destination") if copy.to().is_register() => Some(0),
            (Self::WaitRegMem(wait), "address") if !wait.memory() => Some(0),
            _ => None,
        }
    }
}

fn register<'g>(gpu: Option<&Gpu<'g>>, operand: u64) -> Value<'g> {
    let has_chiplets = gpu.is_some_and(|gpu| gpu.control(Control::GRBMA_GFX_INDEX).is_some());
    let Some(path) = RegisterPath::from_operand(operand, has_chiplets) else {
        return Value::Bits(operand);
    };
    let on_chiplet = matches!(path, RegisterPath::Chiplet { .. });
    Value::Register(
        path,
        gpu.and_then(|gpu| gpu.register_name(path.address(), on_chiplet)),
    )
}

struct PacketLine<'l> {
    packet: &'l Packet<'l>,
    gpu: Option<&'l Gpu<'l>>,
}

impl fmt::Display for PacketLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:15}", self.packet.opcode())?;
        if let Packet::Other(_) = self.packet {
            for dword in self.packet.dwords().skip(1) {
                write!(f, " {dword:08x}")?;
            }
            return Ok(());
        }
        for (name, value) in self.packet.fields(self.gpu) {
            match value {
                Value::Flag(false) | Value::Number(0) => {}
                Value::Flag(true) => write!(f, " {name}")?,
                _ => write!(f, " {name}={value}")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Number(number) => write!(f, "{number}"),
            Self::Bits(bits) => write!(f, "{bits:#x}"),
            Self::Named(name) => f.write_str(name),
            Self::Register(path, name) => {
                match name {
                    Some(name) => write!(f, "{name}")?,
                    None => write!(f, "{}", path.address())?,
                }
                match path {
                    RegisterPath::Local(_) => Ok(()),
                    RegisterPath::Smn { io_die, .. } => write!(f, "@smn{io_die}"),
                    RegisterPath::Chiplet { io_die, .. } => write!(f, "@chiplet{io_die}"),
                }
            }
        }
    }
}
