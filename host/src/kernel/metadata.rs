//! The metadata note, in MessagePack, from which runtimes learn a kernel's arguments.

use super::{Kernel, Parts, descriptor_symbol};
use rmp::encode::{self, ValueWriteError};

enum Value<'a> {
    Number(u32),
    Text(&'a str),
    Array(&'a [Value<'a>]),
    Map(&'a [(&'a str, Value<'a>)]),
}

impl Value<'_> {
    fn write(&self, out: &mut Vec<u8>) -> Result<(), ValueWriteError> {
        match self {
            Self::Number(number) => {
                encode::write_uint(out, u64::from(*number))?;
            }
            Self::Text(text) => encode::write_str(out, text)?,
            Self::Array(items) => {
                encode::write_array_len(out, items.len() as u32)?;
                for item in *items {
                    item.write(out)?;
                }
            }
            Self::Map(pairs) => {
                encode::write_map_len(out, pairs.len() as u32)?;
                for (key, value) in *pairs {
                    encode::write_str(out, key)?;
                    value.write(out)?;
                }
            }
        }
        Ok(())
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
    .write(&mut out)
    .expect("a vector takes every write");
    out
}
