//! The metadata note, in MessagePack, from which runtimes learn a kernel's arguments.

use super::{Kernel, Parts, descriptor_symbol};

enum Value<'a> {
    Number(u32),
    Text(&'a str),
    Array(&'a [Value<'a>]),
    Map(&'a [(&'a str, Value<'a>)]),
}

impl Value<'_> {
    fn write(&self, out: &mut Vec<u8>) {
        // Each kind has a one-byte form for small values, and a tag for those of 32 bits.
        let mut head = |short: u8, limit: usize, long: u8, value: usize| {
            if value < limit {
                out.push(short | value as u8);
            } else {
                out.push(long);
                out.extend((value as u32).to_be_bytes());
            }
        };
        match self {
            Self::Number(number) => head(0, 128, 0xce, *number as usize),
            Self::Text(text) => {
                head(0xa0, 32, 0xdb, text.len());
                out.extend(text.bytes());
            }
            Self::Array(items) => {
                head(0x90, 16, 0xdd, items.len());
                items.iter().for_each(|item| item.write(out));
            }
            Self::Map(pairs) => {
                head(0x80, 16, 0xdf, pairs.len());
                for (key, value) in *pairs {
                    Value::Text(key).write(out);
                    value.write(out);
                }
            }
        }
    }
}

/// The document of code object version 5.
pub(super) fn document(parts: &Parts<'_>) -> Vec<u8> {
    use Value::{Array, Map, Number, Text};
    let symbol = descriptor_symbol(parts.name);
    let target = format!("amdgcn-amd-amdhsa--{}", parts.target.gfx);
    let buffer = [
        (".address_space", Text("global")),
        (".name", Text("buffer")),
        (".offset", Number(0)),
        (".size", Number(Kernel::ARGUMENT_BYTES)),
        (".value_kind", Text("global_buffer")),
    ];
    let kernel = [
        (".agpr_count", Number(parts.launch.agprs)),
        (".args", Array(&[Map(&buffer)])),
        (".group_segment_fixed_size", Number(parts.lds_bytes)),
        (".kernarg_segment_align", Number(Kernel::ARGUMENT_BYTES)),
        (".kernarg_segment_size", Number(Kernel::ARGUMENT_BYTES)),
        (".max_flat_workgroup_size", Number(Kernel::WORKGROUP_SIZE)),
        (".name", Text(parts.name)),
        (".private_segment_fixed_size", Number(0)),
        (".sgpr_count", Number(parts.launch.sgprs)),
        (".symbol", Text(&symbol)),
        (".vgpr_count", Number(parts.launch.vgprs)),
        (".wavefront_size", Number(parts.launch.wave_size)),
    ];
    let mut out = Vec::new();
    Map(&[
        ("amdhsa.kernels", Array(&[Map(&kernel)])),
        ("amdhsa.target", Text(&target)),
        ("amdhsa.version", Array(&[Number(1), Number(2)])),
    ])
    .write(&mut out);
    out
}
