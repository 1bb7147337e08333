//! The kernels and code objects that are loaded. Addresses are reused, so a kernel is looked up when it is launched.
//!
//! A kernel is its code and its symbol. It stays the same kernel however often its module is loaded, and an
//! autotuner's candidates are different kernels although they share a name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use wavetap_core::GpuAddress;
use wavetap_core::isa::OccupancyLimits;
use wavetap_host::device::LoadedCode;
use wavetap_hsa::Descriptor;
use wavetap_hsa::sys::Executable;
use wavetap_record::inside::{CodeIdentity, Recorder};

/// HIP's own kernels that spin until other work has run.
const WAITING_KERNELS: [&str; 3] = [
    "__amd_rocclr_streamOpsWait",
    "__amd_rocclr_batchMemOp",
    "__amd_rocclr_scheduler",
];

/// The start of the names of HIP's own kernels.
const RUNTIME_PREFIX: &str = "__amd_rocclr_";
/// Parts of the names of the kernels of RCCL, and of the libraries of collectives that it includes.
const COLLECTIVES: [&str; 4] = ["ncclDevKernel", "ncclKernel", "rccl", "msccl"];

/// A kernel at one address.
struct LoadedKernel {
    id: u64,
    descriptor: Descriptor,
    executable: Executable,
    symbol: Arc<str>,
    code: Option<CodeIdentity>,
    /// The kernel's index among those that were launched. Libraries load thousands of kernels that never are, so those are not demangled.
    launched: Option<usize>,
}

/// The facts that are the same for every launch of a kernel.
pub struct KernelFacts {
    /// The number that it got when it was first loaded.
    pub id: u64,
    pub descriptor: Descriptor,
    /// The mangled name.
    pub symbol: Arc<str>,
    /// The name that results show.
    pub name: Arc<str>,
    /// The kernel's code object, if it came from the runtime's loader.
    pub code: Option<CodeIdentity>,
    /// Whether it waits for work on other queues or on the host.
    pub waits: bool,
    /// Whether it is one of HIP's own.
    pub is_of_runtime: bool,
    /// Whether it exchanges data with other GPUs.
    pub is_collective: bool,
}

impl KernelFacts {
    /// A kernel of which only the names are known.
    pub fn new(id: u64, symbol: Arc<str>, name: Arc<str>) -> Self {
        Self {
            id,
            descriptor: Descriptor::default(),
            code: None,
            waits: WAITING_KERNELS.contains(&&*symbol),
            is_of_runtime: symbol.starts_with(RUNTIME_PREFIX),
            is_collective: COLLECTIVES.iter().any(|part| symbol.contains(part)),
            symbol,
            name,
        }
    }
}

struct LaunchedKernel {
    facts: Arc<KernelFacts>,
    is_selected: bool,
    launches: u64,
}

/// One launch of a kernel.
pub struct KernelUse {
    pub facts: Arc<KernelFacts>,
    /// The load of its module that it is launched from.
    pub executable: Executable,
    /// Whether the name passes the filters.
    pub is_selected: bool,
    /// Counted for each kernel, from 1.
    pub number: u64,
}

struct LoadedObject {
    executable: Executable,
    place: LoadedCode,
    identity: CodeIdentity,
}

/// The code on one GPU.
#[derive(Default)]
pub struct Code {
    kernels: HashMap<GpuAddress, LoadedKernel>,
    objects: Vec<LoadedObject>,
    /// Changes whenever the code objects do.
    generation: u64,
    launched: Vec<LaunchedKernel>,
    /// The places in `launched`, by the code object's id and the symbol.
    places: HashMap<(Option<u64>, Arc<str>), usize>,
    /// The number of launched kernels with each symbol.
    variants: HashMap<Arc<str>, u64>,
}

impl Code {
    /// Adds a code object whose ELF address 0 lies at `base`.
    pub fn add_object(
        &mut self,
        executable: Executable,
        identity: CodeIdentity,
        base: GpuAddress,
        bytes: u64,
    ) {
        self.objects.push(LoadedObject {
            executable,
            place: LoadedCode::new(identity.id, base, bytes, Vec::new()),
            identity,
        });
        self.generation += 1;
    }

    /// Adds a kernel of a code object that has been added.
    pub fn add_kernel(
        &mut self,
        executable: Executable,
        address: GpuAddress,
        id: u64,
        symbol: &str,
        descriptor: Descriptor,
    ) {
        // An executable can have several code objects. The kernel's is the last to begin below it.
        let candidates = self
            .objects
            .iter()
            .filter(|object| object.executable == executable && object.place.base <= address);
        let object = candidates.max_by_key(|object| object.place.base);
        let kernel = LoadedKernel {
            id,
            descriptor,
            executable,
            symbol: symbol.into(),
            code: object.map(|object| object.identity.clone()),
            launched: None,
        };
        self.kernels.insert(address, kernel);
    }

    pub fn remove(&mut self, executable: Executable) {
        self.kernels
            .retain(|_, kernel| kernel.executable != executable);
        self.objects
            .retain(|object| object.executable != executable);
        self.generation += 1;
    }

    /// Forgets all that is loaded, as when the runtime shuts down. The launches stay counted.
    pub fn remove_all(&mut self) {
        self.kernels.clear();
        self.objects.clear();
        self.generation += 1;
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The code objects to announce in the trace of a kernel of `executable`.
    ///
    /// Identical code has one id, and a trace places each id at one address. Where code is loaded twice, the copy in
    /// `executable` is the one that will run.
    pub fn objects_for(&self, executable: Executable) -> impl Iterator<Item = &LoadedCode> {
        let mut announced = HashSet::new();
        self.objects_of(executable)
            .chain(self.objects())
            .filter(move |place| announced.insert(place.id))
    }

    /// Every loaded code object.
    pub fn objects(&self) -> impl Iterator<Item = &LoadedCode> {
        self.objects.iter().map(|object| &object.place)
    }

    /// The code objects of `executable`.
    pub fn objects_of(&self, executable: Executable) -> impl Iterator<Item = &LoadedCode> {
        let own = self
            .objects
            .iter()
            .filter(move |object| object.executable == executable);
        own.map(|object| &object.place)
    }

    /// Counts a launch. A kernel that did not come from the runtime's loader is named after its address.
    pub fn launch(&mut self, address: GpuAddress, recorder: &Recorder) -> KernelUse {
        let kernel = self.kernels.entry(address).or_insert_with(|| LoadedKernel {
            id: recorder.kernels.next(),
            descriptor: Descriptor::default(),
            executable: Executable::default(),
            symbol: format!("kernel_at_{address}").into(),
            code: None,
            launched: None,
        });
        let place = match kernel.launched {
            Some(place) => place,
            None => {
                let key = (
                    kernel.code.as_ref().map(|code| code.id),
                    kernel.symbol.clone(),
                );
                let place = *self.places.entry(key).or_insert(self.launched.len());
                if place == self.launched.len() {
                    let variant = self.variants.entry(kernel.symbol.clone()).or_default();
                    *variant += 1;
                    self.launched
                        .push(LaunchedKernel::new(kernel, *variant, recorder));
                }
                kernel.launched = Some(place);
                place
            }
        };
        let launched = &mut self.launched[place];
        launched.launches += 1;
        KernelUse {
            facts: launched.facts.clone(),
            executable: kernel.executable,
            is_selected: launched.is_selected,
            number: launched.launches,
        }
    }

    /// Each launched kernel's name, with the number of its launches.
    pub fn launches(&self) -> impl Iterator<Item = (Arc<str>, u64)> {
        self.launched
            .iter()
            .map(|kernel| (kernel.facts.name.clone(), kernel.launches))
    }
}

impl LaunchedKernel {
    /// `variant` is its number among the kernels with its symbol, from 1.
    fn new(kernel: &LoadedKernel, variant: u64, recorder: &Recorder) -> Self {
        let selection = recorder.selection();
        let name = selection.name(&kernel.symbol);
        Self {
            is_selected: selection.matches(&name) && selection.matches_variant(variant),
            facts: Arc::new(KernelFacts {
                descriptor: kernel.descriptor,
                code: kernel.code.clone(),
                ..KernelFacts::new(kernel.id, kernel.symbol.clone(), name.into())
            }),
            launches: 0,
        }
    }
}

/// The vector, accumulation and scalar registers that a wave is given, as rocprofv3 reports them.
pub fn registers(descriptor: &Descriptor, limits: &OccupancyLimits) -> [u32; 3] {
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
    [vector, all.saturating_sub(vector), scalar]
}
