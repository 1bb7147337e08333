//! A stand-in for the amdgpu kernel driver in tests, so that the real HSA runtime and real HIP programs run
//! with no GPU. Preload it; it makes no device node and no mount, and affects only the processes that load it.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `WAVETAP_MOCK_DIR` | A folder for the files that stand in for sysfs. Without it the library does nothing |
//! | `WAVETAP_MOCK_GPUS` | The GPUs, such as `gfx942` or `gfx90a,gfx1100-harvested`. The endings `-harvested`, `-no-cu1` and `-no-engine0` fuse units off |
//! | `WAVETAP_MOCK_BAR` | `small` hides their VRAM from the CPU |
//! | `WAVETAP_MOCK_POWER` | Their performance level; `profile_standard` unless set |
//! | `WAVETAP_MOCK_FAULT` | `gated`, `full-trace`, `hang-copy` (no `DMA_DATA` ends), `samples=N` (each sampled kernel has N at once), `hang=N` (the Nth kernel never ends) or `waits=N` (it ends when the next begins) |
//! | `WAVETAP_MOCK_KERNEL_MICROS` | How long each kernel holds its queue; 20 unless set |
//! | `WAVETAP_MOCK_READ_LAG_MICROS` | How long after taking a packet a queue advances its read index; 0 unless set |
//! | `WAVETAP_MOCK_PROFILER` | The profiler ioctl: `mainline` unless set, `dkms`, `absent`, `denied` or `busy` |
//! | `WAVETAP_MOCK_SAMPLING` | The version of the PC sampling ioctl: `1.7` unless set, `absent` or `debugger` |
//! | `WAVETAP_MOCK_LOG` | If set, each call is listed on standard error |
//!
//! The runtime must also be told `HSA_ENABLE_SDMA=0`: there is no copy engine.
#![allow(unsafe_code)]

mod blit;
mod driver;
mod events;
mod interpose;
mod memory;
mod packet;
mod processor;
mod queue;
mod sampling;
mod settings;
mod signal;
mod stream_ops;
mod symbols;
mod sysfs;
