//! The C interface of the HSA runtime, under the names that its headers use.
//!
//! Each declaration also leaves a [`Fact`], which the tests have a C++ compiler hold against those headers.
#![allow(missing_docs, unsafe_code)]

mod constants;
mod functions;

pub use constants::*;
pub use functions::*;

use bytemuck::{Pod, Zeroable};
use std::ffi::c_void;
use std::mem::offset_of;

/// A C++ constant expression, and the value that this crate takes it to have.
pub type Fact = (&'static str, usize);

/// The facts that this crate assumes about the headers of ROCm 6.3.
pub fn facts() -> impl Iterator<Item = Fact> {
    [CONSTANTS, FUNCTIONS, LOADER_FUNCTIONS, LAYOUTS]
        .into_iter()
        .flatten()
        .copied()
}

pub type Status = u32;

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub u64);
    )*};
}

handles!(Agent Pool Signal Executable Symbol LoadedCodeObject CodeObjectReader);

macro_rules! layouts {
    ($($name:ident = $c:literal { $($field:ident: $type:ty,)* })*) => {
        $(
            #[derive(Clone, Copy, Debug)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }
        )*
        const LAYOUTS: &[Fact] = &[$($(
            (concat!("offsetof(", $c, ", ", stringify!($field), ")"), offset_of!($name, $field)),
            (concat!("sizeof(", $c, "::", stringify!($field), ")"), size_of::<$type>()),
        )*)*];
    };
}

layouts! {
    Queue = "hsa_queue_t" {
        r#type: u32,
        features: u32,
        base_address: *mut c_void,
        doorbell_signal: Signal,
        size: u32,
        reserved1: u32,
        id: u64,
    }
    DispatchTime = "hsa_amd_profiling_dispatch_time_t" {
        start: u64,
        end: u64,
    }
    TableVersion = "ApiTableVersion" {
        major_id: u32,
        // Despite its name, the table's size in bytes.
        minor_id: u32,
        step_id: u32,
        reserved: u32,
    }
    RootTable = "HsaApiTable" {
        version: TableVersion,
        core_: *mut TableVersion,
        amd_ext_: *mut TableVersion,
    }
}

/// One entry of the array that `hsa_amd_queue_create` takes. It is newer than ROCm 6.3, so it leaves no facts.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct QueueDescriptor {
    pub version: u16,
    pub placement: u16,
    pub engine: u8,
    pub ring_bytes: u32,
    pub priority: u32,
    pub on_error: QueueErrorHandler,
    pub on_error_data: *mut c_void,
    pub queue: *mut Queue,
    pub cu_mask: *const u32,
    pub queue_type: u32,
    pub private_segment_size: u32,
    pub cu_mask_bits: u32,
    pub reserved: [u32; 9],
}

impl QueueDescriptor {
    pub const VERSION: u16 = 1;
    pub const COMPUTE_ENGINE: u8 = 0;
}

const _: () =
    assert!(size_of::<QueueDescriptor>() == 96 && offset_of!(QueueDescriptor, cu_mask_bits) == 56);

/// Attributes of counted queues, which are newer than ROCm 6.3.
pub const HSA_QUEUE_INFO_USE_COUNT: u32 = 2;
pub const HSA_QUEUE_INFO_HW_ID: u32 = 3;

pub type QueueErrorHandler = Option<unsafe extern "C" fn(Status, *mut Queue, *mut c_void)>;
pub type PacketWriter = unsafe extern "C" fn(packets: *const c_void, count: u64);
pub type Interceptor = unsafe extern "C" fn(
    packets: *const c_void,
    count: u64,
    index: u64,
    data: *mut c_void,
    writer: PacketWriter,
);
pub type Visitor<T> = unsafe extern "C" fn(T, *mut c_void) -> Status;
pub type PartVisitor<T> = unsafe extern "C" fn(Executable, T, *mut c_void) -> Status;
