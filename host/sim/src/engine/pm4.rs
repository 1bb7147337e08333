//! The command processor. It reads the dwords itself, since the builders' own parser would share their mistakes.

use super::Processor;
use super::registers::{Route, Target};
use crate::Fault;
use crate::memory::{load, mapped, store};
use wavetap_core::GpuAddress;

const NOP: u8 = 0x10;
const ATOMIC_MEM: u8 = 0x1e;
const PRED_EXEC: u8 = 0x23;
const WRITE_DATA: u8 = 0x37;
const WAIT_REG_MEM: u8 = 0x3c;
const INDIRECT_BUFFER: u8 = 0x3f;
const COPY_DATA: u8 = 0x40;
const EVENT_WRITE: u8 = 0x46;
const RELEASE_MEM: u8 = 0x49;
const DMA_DATA: u8 = 0x50;
const ACQUIRE_MEM: u8 = 0x58;
const SET_SH_REG: u8 = 0x76;
const SET_UCONFIG_REG: u8 = 0x79;

const FIRST_SH_REGISTER: u32 = 0x2c00;
const FIRST_UCONFIG_REGISTER: u32 = 0xc000;

/// The address spaces that `COPY_DATA` and `WRITE_DATA` read from and write to.
mod space {
    pub(super) const REGISTER: u32 = 0;
    pub(super) const MEMORY: u32 = 1;
    pub(super) const L2: u32 = 2;
    pub(super) const PERF_COUNTER: u32 = 4;
    pub(super) const IMMEDIATE: u32 = 5;
    pub(super) const MEMORY_DIRECT: u32 = 5;
    pub(super) const ATOMIC_RESULT: u32 = 6;
    pub(super) const CLOCK: u32 = 9;
}

fn bits(dword: u32, low: u32, high: u32) -> u32 {
    dword >> low & (u32::MAX >> (31 - (high - low)))
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn address(low: u32, high: u32, alignment: u32) -> Result<GpuAddress, Fault> {
    if low.is_multiple_of(alignment) {
        Ok(GpuAddress(join(low, high)))
    } else {
        Err(Fault::Malformed("a misaligned address"))
    }
}

/// The opcode and body of the packet at the start of `stream`.
fn split(stream: &[u32]) -> Result<(u8, &[u32]), Fault> {
    const ONE_DWORD_NOP: u32 = 0xffff_1000;
    match *stream {
        [ONE_DWORD_NOP, ..] => Ok((NOP, &[])),
        [header, ref rest @ ..] if bits(header, 30, 31) == 3 => {
            let body = rest.get(..=bits(header, 16, 29) as usize);
            Ok((
                bits(header, 8, 15) as u8,
                body.ok_or(Fault::Malformed(
                    "a PM4 packet passes the end of its buffer",
                ))?,
            ))
        }
        _ => Err(Fault::Malformed("a PM4 header is not of type 3")),
    }
}

impl Processor<'_> {
    /// Runs the commands that the four dwords of an `INDIRECT_BUFFER` point at, on every XCC.
    pub(super) fn indirect_buffer(&mut self, packet: &[u32]) -> Result<(), Fault> {
        let (INDIRECT_BUFFER, &[low, high, control]) = split(packet)? else {
            return Err(Fault::Malformed(
                "a vendor packet does not hold an INDIRECT_BUFFER",
            ));
        };
        if bits(control, 23, 23) == 0 {
            return Err(Fault::Malformed("an INDIRECT_BUFFER is not marked valid"));
        }
        let start = address(low, high, 4)?;
        let mut stream = vec![0u32; bits(control, 0, 19) as usize];
        let bytes = bytemuck::cast_slice_mut(&mut stream);
        mapped(self.memory.fetch(start, bytes), start, bytes.len())?;
        self.stream(&stream, u32::MAX)
    }

    /// Runs `stream` on the XCCs that have a bit in `xccs`.
    fn stream(&mut self, mut stream: &[u32], xccs: u32) -> Result<(), Fault> {
        while !stream.is_empty() {
            let (opcode, body) = split(stream)?;
            stream = &stream[1 + body.len()..];
            if let (PRED_EXEC, &[guard]) = (opcode, body) {
                if xccs != u32::MAX {
                    return Err(Fault::Malformed("a PRED_EXEC inside another"));
                }
                let guarded;
                (guarded, stream) = stream
                    .split_at_checked(bits(guard, 0, 13) as usize)
                    .ok_or(Fault::Malformed("a PRED_EXEC passes the end of its buffer"))?;
                self.stream(guarded, bits(guard, 24, 31))?;
                continue;
            }
            for xcc in (0..self.engine.model.shape.xccs).filter(|xcc| xccs >> xcc & 1 == 1) {
                self.packet(xcc, opcode, body)?;
            }
        }
        Ok(())
    }

    fn packet(&mut self, xcc: u32, opcode: u8, body: &[u32]) -> Result<(), Fault> {
        match (opcode, body) {
            // There are no caches, and each packet ends before the next begins.
            (NOP, _)
            | (ACQUIRE_MEM, [_, _, _, _, _, _] | [_, _, _, _, _, _, _])
            | (EVENT_WRITE, [_]) => Ok(()),
            (SET_SH_REG, [offset, values @ ..]) => {
                self.set(xcc, FIRST_SH_REGISTER + bits(*offset, 0, 15), values)
            }
            (SET_UCONFIG_REG, [offset, values @ ..]) => {
                self.set(xcc, FIRST_UCONFIG_REGISTER + bits(*offset, 0, 15), values)
            }
            (COPY_DATA, &[control, from_low, from_high, to_low, to_high]) => {
                let wide = bits(control, 16, 16) == 1;
                let value = self.source(xcc, bits(control, 0, 3), from_low, from_high, wide)?;
                let dwords = [value as u32, (value >> 32) as u32];
                self.destination(
                    xcc,
                    bits(control, 8, 11),
                    to_low,
                    to_high,
                    &dwords[..1 + usize::from(wide)],
                )
            }
            (DMA_DATA, &[control, from_low, from_high, to_low, to_high, command]) => {
                let from = GpuAddress(join(from_low, from_high));
                let to = GpuAddress(join(to_low, to_high));
                self.dma(control, from, to, command)
            }
            (WRITE_DATA, &[control, low, high, ref data @ ..]) => {
                self.destination(xcc, bits(control, 8, 11), low, high, data)
            }
            (WAIT_REG_MEM, &[control, low, high, reference, mask, _]) => {
                let from = if bits(control, 4, 4) == 1 {
                    space::MEMORY
                } else {
                    space::REGISTER
                };
                let value = self.source(xcc, from, low, high, false)? as u32 & mask;
                // Nothing else runs meanwhile, so what is not true now never will be.
                if compares(bits(control, 0, 2), value, reference) {
                    Ok(())
                } else {
                    Err(Fault::Hang)
                }
            }
            (RELEASE_MEM, &[_, control, low, high, data_low, data_high, _]) => {
                match bits(control, 29, 31) {
                    0 => Ok(()),
                    1 => self.destination(xcc, space::L2, low, high, &[data_low]),
                    2 => self.destination(xcc, space::L2, low, high, &[data_low, data_high]),
                    _ => self.destination(
                        xcc,
                        space::L2,
                        low,
                        high,
                        &bytemuck::cast::<_, [u32; 2]>(self.engine.ticks()),
                    ),
                }
            }
            (
                ATOMIC_MEM,
                &[
                    control,
                    low,
                    high,
                    source_low,
                    source_high,
                    compare_low,
                    compare_high,
                    _,
                ],
            ) => self.atomic(
                control,
                address(low, high, 4)?,
                join(source_low, source_high),
                join(compare_low, compare_high),
            ),
            (
                ATOMIC_MEM | PRED_EXEC | WRITE_DATA | WAIT_REG_MEM | COPY_DATA | EVENT_WRITE
                | RELEASE_MEM | DMA_DATA | ACQUIRE_MEM,
                _,
            ) => Err(Fault::Malformed(
                "a PM4 packet has the wrong length for its opcode",
            )),
            _ => Err(Fault::UnknownOpcode(opcode)),
        }
    }

    fn set(&mut self, xcc: u32, first: u32, values: &[u32]) -> Result<(), Fault> {
        self.write_registers(
            Target {
                xcc,
                route: Route::Local,
                register: first,
            },
            values,
        )
    }

    fn write_registers(&mut self, first: Target, values: &[u32]) -> Result<(), Fault> {
        for (register, &value) in (first.register..).zip(values) {
            self.write(Target { register, ..first }, value)?;
        }
        Ok(())
    }

    fn source(
        &mut self,
        xcc: u32,
        from: u32,
        low: u32,
        high: u32,
        wide: bool,
    ) -> Result<u64, Fault> {
        match from {
            space::REGISTER | space::PERF_COUNTER => {
                let target = Target::decode(xcc, low, high)?;
                let high = if wide {
                    self.read(Target {
                        register: target.register + 1,
                        ..target
                    })?
                } else {
                    0
                };
                Ok(join(self.read(target)?, high))
            }
            space::MEMORY | space::L2 if wide => Ok(u64::from_le_bytes(load(
                self.memory,
                address(low, high, 8)?,
            )?)),
            space::MEMORY | space::L2 => {
                Ok(u32::from_le_bytes(load(self.memory, address(low, high, 4)?)?).into())
            }
            space::IMMEDIATE => Ok(join(low, high)),
            space::ATOMIC_RESULT => Ok(self.queue.atomic_result),
            space::CLOCK => Ok(self.engine.ticks()),
            _ => Err(Fault::Malformed("a COPY_DATA has an unknown source")),
        }
    }

    fn destination(
        &mut self,
        xcc: u32,
        to: u32,
        low: u32,
        high: u32,
        data: &[u32],
    ) -> Result<(), Fault> {
        match to {
            space::REGISTER | space::PERF_COUNTER => {
                self.write_registers(Target::decode(xcc, low, high)?, data)
            }
            space::MEMORY | space::L2 | space::MEMORY_DIRECT => store(
                self.memory,
                address(low, high, 4)?,
                bytemuck::cast_slice(data),
            ),
            _ => Err(Fault::Malformed("a PM4 packet has an unknown destination")),
        }
    }

    /// Copies memory to memory, which is the only use of `DMA_DATA` that is modelled.
    fn dma(
        &mut self,
        control: u32,
        from: GpuAddress,
        to: GpuAddress,
        command: u32,
    ) -> Result<(), Fault> {
        const DIRECT: u32 = 0;
        const THROUGH_L2: u32 = 3;
        let is_memory = |select| matches!(select, DIRECT | THROUGH_L2);
        // These four bits select register space, and addresses that stand still.
        let is_linear = bits(command, 26, 29) == 0;
        if !(is_memory(bits(control, 29, 30)) && is_memory(bits(control, 20, 21)) && is_linear) {
            return Err(Fault::Malformed(
                "a DMA_DATA is not a copy from memory to memory",
            ));
        }
        let mut data = vec![0; bits(command, 0, 25) as usize];
        mapped(self.memory.read(from, &mut data), from, data.len())?;
        store(self.memory, to, &data)
    }

    fn atomic(
        &mut self,
        control: u32,
        at: GpuAddress,
        source: u64,
        compare: u64,
    ) -> Result<(), Fault> {
        let width = if bits(control, 5, 5) == 1 { 8 } else { 4 };
        let mut bytes = [0; 8];
        mapped(self.memory.read(at, &mut bytes[..width]), at, width)?;
        let old = u64::from_le_bytes(bytes);
        self.queue.atomic_result = old;
        let new = match bits(control, 0, 4) {
            0x07 => source,
            0x08 if bytes[..width] == compare.to_le_bytes()[..width] => source,
            0x08 if bits(control, 8, 11) == 1 => return Err(Fault::Hang),
            0x08 => old,
            0x0f => old.wrapping_add(source),
            0x10 => old.wrapping_sub(source),
            _ => return Err(Fault::Malformed("an ATOMIC_MEM has an unknown operation")),
        };
        store(self.memory, at, &new.to_le_bytes()[..width])
    }
}

fn compares(function: u32, value: u32, reference: u32) -> bool {
    match function {
        1 => value < reference,
        2 => value <= reference,
        3 => value == reference,
        4 => value != reference,
        5 => value >= reference,
        6 => value > reference,
        _ => true,
    }
}
