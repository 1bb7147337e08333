//! The kernels and code objects that are loaded. Addresses are reused, so a kernel is looked up when it is launched.

use std::collections::HashMap;
use std::sync::Arc;
use wavetap_core::GpuAddress;
use wavetap_core::isa::OccupancyLimits;
use wavetap_host::device::LoadedCode;
use wavetap_hsa::Descriptor;
use wavetap_hsa::sys::Executable;
use wavetap_record::inside::Recorder;

pub struct Kernel {
    pub id: u64,
    pub descriptor: Descriptor,
    executable: Executable,
    symbol: String,
    /// Its place among the launched. Libraries load thousands of kernels that never are, so those are not demangled.
    launched: Option<usize>,
}

struct Launched {
    name: Arc<str>,
    selected: bool,
    launches: u64,
}

/// One launch of a kernel.
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub name: &'a Arc<str>,
    /// Whether the name passes the filters.
    pub selected: bool,
    /// Counted for each kernel, from 1.
    pub number: u64,
}

/// The code on one GPU.
#[derive(Default)]
pub struct Code {
    kernels: HashMap<GpuAddress, Kernel>,
    launched: Vec<Launched>,
    objects: Vec<(Executable, LoadedCode)>,
    /// Changes whenever the code objects do.
    generation: u64,
}

impl Code {
    pub fn add_object(&mut self, executable: Executable, object: LoadedCode) {
        self.objects.push((executable, object));
        self.generation += 1;
    }

    pub fn add_kernel(
        &mut self,
        executable: Executable,
        object: GpuAddress,
        id: u64,
        symbol: String,
        descriptor: Descriptor,
    ) {
        self.kernels.insert(
            object,
            Kernel {
                id,
                descriptor,
                executable,
                symbol,
                launched: None,
            },
        );
    }

    pub fn remove(&mut self, executable: Executable) {
        self.kernels
            .retain(|_, kernel| kernel.executable != executable);
        self.objects.retain(|(owner, _)| *owner != executable);
        self.generation += 1;
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn objects(&self) -> impl Iterator<Item = &LoadedCode> {
        self.objects.iter().map(|(_, object)| object)
    }

    /// Counts a launch. A kernel that did not come from the runtime's loader is named after its address.
    pub fn launch(&mut self, object: GpuAddress, recorder: &Recorder) -> Launch<'_> {
        let kernel = self.kernels.entry(object).or_insert_with(|| {
            let (descriptor, executable, launched) = <_>::default();
            Kernel {
                id: recorder.kernels.next(),
                descriptor,
                executable,
                symbol: format!("kernel_at_{object}"),
                launched,
            }
        });
        let place = *kernel.launched.get_or_insert_with(|| {
            let name = recorder.selection().name(&kernel.symbol);
            self.launched.push(Launched {
                selected: recorder.selection().matches(&name),
                name: name.into(),
                launches: 0,
            });
            self.launched.len() - 1
        });
        let Launched {
            name,
            selected,
            launches,
        } = &mut self.launched[place];
        *launches += 1;
        Launch {
            kernel,
            name,
            selected: *selected,
            number: *launches,
        }
    }

    pub fn launches(&self) -> impl Iterator<Item = (Arc<str>, u64)> {
        self.launched
            .iter()
            .map(|kernel| (kernel.name.clone(), kernel.launches))
    }
}

/// The vector, accumulation and scalar registers that a wave is given, as rocprofv3 reports them.
pub fn registers(descriptor: &Descriptor, limits: &OccupancyLimits) -> [u64; 3] {
    const WAVE32: u16 = 1 << 10;
    /// More vector registers than an instruction can name mean one file for them and the accumulation registers.
    const NAMEABLE: u32 = 256;
    const FIXED_SGPRS: u32 = 128;
    let wave_size = if descriptor.properties & WAVE32 == 0 {
        64
    } else {
        32
    };
    let all = ((descriptor.rsrc1 & 0x3f) + 1) * limits.vgpr_block * limits.wave_size / wave_size;
    let joined = limits.wave_size == 64 && limits.vgprs > NAMEABLE;
    let vector = if joined {
        ((descriptor.rsrc3 & 0x3f) + 1) * 4
    } else {
        all
    };
    let scalar = if limits.sgprs == 0 {
        FIXED_SGPRS
    } else {
        ((descriptor.rsrc1 >> 6 & 0xf) / 2 + 1) * 16
    };
    [vector, all.saturating_sub(vector), scalar].map(u64::from)
}
