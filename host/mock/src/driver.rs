//! The device nodes and their ioctls. Layouts are those of the kernel's `kfd_ioctl.h` and `amdgpu_drm.h`.

use crate::events::{EventData, Events};
use crate::memory::{DOORBELL_STRIDE, Mapped, Memory};
use crate::processor::{self, Processor};
use crate::queue::Ring;
use crate::settings::{CONFIG, FIRST_RENDER_MINOR, TIMESTAMP_HZ};
use crate::{sampling, sysfs};
use libc::{EBUSY, EINVAL, ENOMEM, ENOSPC, ENOTTY, EPERM, c_int, c_void};
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

type Outcome<T = ()> = Result<T, c_int>;

pub(crate) struct Driver {
    pub(crate) memory: Mutex<Memory>,
    pub(crate) events: Events,
    pub(crate) processor: Processor,
    identity: (u64, u64),
}

static DRIVER: OnceLock<Driver> = OnceLock::new();

#[derive(Clone, Copy)]
pub(crate) enum Node {
    Compute,
    Render(usize),
}

impl Node {
    pub(crate) fn at(path: &str) -> Option<Self> {
        if path == "/dev/kfd" {
            return sysfs::FOLDER.as_ref().map(|_| Self::Compute);
        }
        let gpu = path
            .strip_prefix("/dev/dri/renderD")?
            .parse::<u64>()
            .ok()?
            .checked_sub(FIRST_RENDER_MINOR)? as usize;
        (sysfs::FOLDER.is_some() && gpu < CONFIG.gpus.len()).then_some(Self::Render(gpu))
    }

    /// The node that a descriptor is open on, if it is one of the driver's.
    pub(crate) fn of(file: c_int) -> Option<Self> {
        if file < 0 {
            return None;
        }
        let driver = DRIVER.get()?;
        // SAFETY: the descriptor is only borrowed.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(file) });
        identity(&file).filter(|&found| found == driver.identity)?;
        Some(
            file.stream_position()
                .ok()?
                .checked_sub(1)
                .map_or(Self::Compute, |gpu| Self::Render(gpu as usize)),
        )
    }
}

fn identity(file: &File) -> Option<(u64, u64)> {
    file.metadata()
        .ok()
        .map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Every node is the memory file opened anew, so `mmap` needs no help. Its position says which node it is.
pub(crate) fn open(node: Node) -> Outcome<c_int> {
    let driver = DRIVER.get_or_init(|| {
        let memory = Memory::new();
        let identity = identity(memory.file()).unwrap();
        Driver {
            memory: memory.into(),
            events: Events::default(),
            processor: Processor::default(),
            identity,
        }
    });
    let path = format!(
        "/proc/self/fd/{}",
        driver.memory.lock().unwrap().file().as_raw_fd()
    );
    let mut file = File::options()
        .read(true)
        .write(true)
        .open(path)
        .map_err(|_| ENOMEM)?;
    if let Node::Render(gpu) = node {
        file.seek(SeekFrom::Start(gpu as u64 + 1))
            .map_err(|_| EINVAL)?;
    }
    Ok(file.into_raw_fd())
}

/// `None` if the file is none of the driver's.
///
/// # Safety
/// `argument` points to what `request` says.
pub(crate) unsafe fn ioctl(file: c_int, request: u32, argument: *mut c_void) -> Option<Outcome> {
    let number = request as u8;
    let arguments = Arguments {
        base: argument,
        bytes: (request >> 16 & 0x3fff) as usize,
    };
    let outcome = match Node::of(file)? {
        Node::Compute => DRIVER.get()?.compute_ioctl(number, &arguments),
        Node::Render(gpu) => render_ioctl(gpu, number, &arguments),
    };
    if CONFIG.log {
        eprintln!("mock: ioctl {request:#010x}: {outcome:?}");
    }
    Some(outcome)
}

/// An ioctl's structure, read and written by offset.
struct Arguments {
    base: *mut c_void,
    bytes: usize,
}

impl Arguments {
    fn place<T>(&self, offset: usize) -> *mut T {
        assert!(
            offset + size_of::<T>() <= self.bytes,
            "offset {offset} of a {}-byte structure",
            self.bytes
        );
        self.base.wrapping_byte_add(offset).cast()
    }

    fn get<T>(&self, offset: usize) -> T {
        // SAFETY: the place is within the size that the request states.
        unsafe { self.place::<T>(offset).read_unaligned() }
    }

    fn set<T>(&self, offset: usize, value: T) {
        // SAFETY: as above.
        unsafe { self.place::<T>(offset).write_unaligned(value) }
    }

    /// The array that a pointer and a count in the structure describe.
    #[allow(clippy::mut_from_ref)]
    fn array<T>(&self, pointer: usize, count: usize) -> &mut [T] {
        // SAFETY: the caller of the ioctl vouches for them, as it would to the kernel.
        unsafe {
            std::slice::from_raw_parts_mut(self.get(pointer), self.get::<u32>(count) as usize)
        }
    }

    fn gpu(&self, offset: usize) -> Outcome<usize> {
        CONFIG.index_of(self.get(offset)).ok_or(EINVAL)
    }
}

const GET_VERSION: u8 = 0x01;
const CREATE_QUEUE: u8 = 0x02;
const DESTROY_QUEUE: u8 = 0x03;
const SET_MEMORY_POLICY: u8 = 0x04;
const GET_CLOCK_COUNTERS: u8 = 0x05;
const UPDATE_QUEUE: u8 = 0x07;
const CREATE_EVENT: u8 = 0x08;
const DESTROY_EVENT: u8 = 0x09;
const SET_EVENT: u8 = 0x0a;
const WAIT_EVENTS: u8 = 0x0c;
const SET_SCRATCH_BACKING: u8 = 0x11;
const GET_TILE_CONFIG: u8 = 0x12;
const SET_TRAP_HANDLER: u8 = 0x13;
const GET_APERTURES: u8 = 0x14;
const ACQUIRE_VM: u8 = 0x15;
const ALLOCATE_MEMORY: u8 = 0x16;
const FREE_MEMORY: u8 = 0x17;
const MAP_MEMORY: u8 = 0x18;
const UNMAP_MEMORY: u8 = 0x19;
const SET_CU_MASK: u8 = 0x1a;
const ALLOCATE_GWS: u8 = 0x1e;
const SET_XNACK_MODE: u8 = 0x21;
const AVAILABLE_MEMORY: u8 = 0x23;
const ENABLE_RUNTIME: u8 = 0x25;
const MAINLINE_PROFILER: u8 = 0x28;
const PC_SAMPLING: u8 = 0x85;
const DKMS_PROFILER: u8 = 0x86;
const AMDGPU_INFO: u8 = 0x45;

impl Driver {
    fn compute_ioctl(&'static self, number: u8, arguments: &Arguments) -> Outcome {
        let memory = || self.memory.lock().unwrap();
        let mainline = !matches!(CONFIG.profiler.as_str(), "dkms" | "absent");
        match number {
            GET_VERSION => arguments.set(0, [1u32, if mainline { 23 } else { 16 }]),
            GET_APERTURES => apertures(arguments),
            GET_CLOCK_COUNTERS => {
                let now = processor::nanoseconds();
                arguments.set(0, [processor::ticks(now), now, now, 1_000_000_000]);
            }
            ALLOCATE_MEMORY => {
                let [address, bytes, _, offset] = arguments.get::<[u64; 4]>(0);
                let offset = memory()
                    .allocate(address, bytes, offset, arguments.get(36))
                    .ok_or(ENOMEM)?;
                arguments.set(16, [address, offset]);
            }
            FREE_MEMORY => memory().free(arguments.get(0)).ok_or(EINVAL)?,
            MAP_MEMORY | UNMAP_MEMORY => {
                for &mut gpu_id in arguments.array(8, 16) {
                    let gpu = CONFIG.index_of(gpu_id).ok_or(EINVAL)?;
                    memory()
                        .set_mapped(arguments.get(0), gpu, number == MAP_MEMORY)
                        .ok_or(EINVAL)?;
                }
                arguments.set::<u32>(20, arguments.get(16));
            }
            AVAILABLE_MEMORY => arguments.set(0, sysfs::VRAM_BYTES),
            CREATE_EVENT => {
                let id = self.events.create().ok_or(ENOMEM)?;
                arguments.set(0, 1u64);
                arguments.set(8, id);
                arguments.set(24, [id, id]);
            }
            DESTROY_EVENT => self.events.destroy(arguments.get(0)),
            SET_EVENT => self.events.set(arguments.get(0)),
            WAIT_EVENTS => {
                let timeout = Duration::from_millis(arguments.get::<u32>(16).into());
                let in_time = self
                    .events
                    .wait_for_any(arguments.array::<EventData>(0, 8), timeout);
                arguments.set(20, u32::from(!in_time));
            }
            CREATE_QUEUE => self.create_queue(arguments)?,
            DESTROY_QUEUE => self.processor.remove(arguments.get(0)),
            SET_XNACK_MODE if arguments.get::<i32>(0) > 0 => return Err(EPERM),
            SET_XNACK_MODE => arguments.set(0, 0i32),
            MAINLINE_PROFILER if mainline => profiler(&self.processor, arguments, 16, 4)?,
            DKMS_PROFILER if CONFIG.profiler == "dkms" => {
                profiler(&self.processor, arguments, 40, 8)?
            }
            SET_TRAP_HANDLER => {
                let gpu = arguments.gpu(16)?;
                self.processor.machine().sampling[gpu].handler_data = arguments.get(8);
            }
            PC_SAMPLING => self.pc_sampling(arguments)?,
            SET_MEMORY_POLICY | UPDATE_QUEUE | SET_SCRATCH_BACKING | GET_TILE_CONFIG
            | ACQUIRE_VM | SET_CU_MASK | ALLOCATE_GWS | ENABLE_RUNTIME => {}
            _ => return Err(ENOTTY),
        }
        Ok(())
    }

    fn pc_sampling(&self, arguments: &Arguments) -> Outcome {
        const QUERY: u32 = 0;
        const CREATE: u32 = 1;
        const DESTROY: u32 = 2;
        const START: u32 = 3;
        const STOP: u32 = 4;
        const SESSION_ID: u32 = 7;
        let version = sampling::version()?;
        let gpu = arguments.gpu(16)?;
        let gfx = CONFIG.gpus[gpu].gfx;
        let machine = &mut *self.processor.machine();
        let session = &mut machine.sampling[gpu];
        match (arguments.get(12), arguments.get(20)) {
            (QUERY, _) => {
                let offered = sampling::offered(gfx)?;
                if arguments.get::<u64>(0) != 0 {
                    let room = arguments.array(0, 8).get_mut(..offered.len());
                    room.ok_or(ENOSPC)?.copy_from_slice(&offered);
                }
                arguments.set(8, offered.len() as u32);
                arguments.set(28, version);
            }
            (CREATE, _) => {
                session.create(gfx, *arguments.array(0, 8).first().ok_or(EINVAL)?)?;
                arguments.set(20, SESSION_ID);
            }
            (START, SESSION_ID) => machine.engines[gpu].set_sampling(Some(session.clock()?)),
            (STOP, SESSION_ID) => machine.engines[gpu].set_sampling(None),
            (DESTROY, SESSION_ID) => session.destroy(),
            _ => return Err(EINVAL),
        }
        Ok(())
    }

    fn create_queue(&'static self, arguments: &Arguments) -> Outcome {
        const COMPUTE_AQL: u32 = 2;
        if arguments.get::<u32>(40) != COMPUTE_AQL {
            return Err(EINVAL);
        }
        let gpu = arguments.gpu(36)?;
        let doorbell_page = (gpu as u64 + 1) * DOORBELL_STRIDE;
        let ring = Ring {
            memory: Mapped {
                memory: &self.memory,
                gpu,
            },
            base: arguments.get(0),
            slots: u64::from(arguments.get::<u32>(32)) / 64,
            read_index: arguments.get(16),
            doorbells: self.memory.lock().unwrap().doorbells(doorbell_page),
        };
        let id = self.processor.add(self, ring).ok_or(ENOMEM)?;
        arguments.set(24, doorbell_page + 8 * u64::from(id));
        arguments.set(52, id);
        Ok(())
    }
}

fn apertures(arguments: &Arguments) {
    const LDS: u64 = 1 << 48;
    const SCRATCH: u64 = 2 << 48;
    for (aperture, gpu) in arguments
        .array::<[u64; 7]>(0, 8)
        .iter_mut()
        .zip(&CONFIG.gpus)
    {
        let low = 1 << 24;
        let high = (1 << 47) - 1;
        *aperture = [
            LDS,
            LDS + 0xffff_ffff,
            SCRATCH,
            SCRATCH + 0xffff_ffff,
            low,
            high,
            gpu.node.gpu_id.into(),
        ];
    }
    arguments.set(8, CONFIG.gpus.len() as u32);
}

/// The two drivers that have it place the same payload differently.
fn profiler(processor: &Processor, arguments: &Arguments, bytes: usize, payload: usize) -> Outcome {
    const LOCK: u32 = 0;
    const VERSION: u32 = 2;
    match (arguments.get::<u32>(0), CONFIG.profiler.as_str()) {
        _ if arguments.bytes < bytes => return Err(EINVAL),
        (VERSION, _) => arguments.set(payload, 1u32),
        (LOCK, "denied") => return Err(EPERM),
        (LOCK, "busy") => return Err(EBUSY),
        (LOCK, _) => processor.set_every_queue_counts(
            arguments.gpu(payload)?,
            arguments.get::<u32>(payload + 8) != 0,
        ),
        _ => return Err(EINVAL),
    }
    Ok(())
}

fn render_ioctl(gpu: usize, number: u8, arguments: &Arguments) -> Outcome {
    const DEVICE_INFO: u32 = 0x16;
    if number != AMDGPU_INFO || arguments.get::<u32>(12) != DEVICE_INFO {
        return Err(EINVAL);
    }
    let gpu = &CONFIG.gpus[gpu];
    let mut info = [0; 30];
    info[5..8].copy_from_slice(&[
        gpu.shader_engines,
        gpu.arrays_per_engine,
        (TIMESTAMP_HZ / 1000) as u32,
    ]);
    info[12] = gpu.compute_units;
    info[14..].copy_from_slice(gpu.cu_bitmap.unwrap_or_default().as_flattened());
    let known = bytemuck::cast_slice(&info)
        .iter()
        .copied()
        .chain(std::iter::repeat(0));
    for (answer, byte) in arguments.array::<u8>(0, 8).iter_mut().zip(known) {
        *answer = byte;
    }
    Ok(())
}
