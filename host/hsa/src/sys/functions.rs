//! The runtime's functions: by name from the library, or by slot from the tables that it hands to a tool.

use super::*;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

/// One of the two tables of functions that a tool may read and change.
#[derive(Clone, Copy, Debug)]
pub enum Table {
    CoreApiTable,
    AmdExtTable,
}

/// The location of a function of type `F`.
#[derive(Clone, Copy, Debug)]
pub struct Slot<F> {
    pub name: &'static CStr,
    table: Table,
    index: usize,
    signature: PhantomData<F>,
}

impl<F: Copy> Slot<F> {
    const fn new(name: &'static str, table: Table, index: usize) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("a name ends in a zero")
        };
        Self {
            name,
            table,
            index,
            signature: PhantomData,
        }
    }

    const fn offset(&self) -> usize {
        size_of::<TableVersion>() + self.index * size_of::<usize>()
    }

    /// The slot's place, if this runtime's table is long enough to have it.
    ///
    /// # Safety
    /// `root` is the table that the runtime gave to `OnLoad`.
    pub unsafe fn place(&self, root: &RootTable) -> Option<*mut Option<F>> {
        let table = match self.table {
            Table::CoreApiTable => root.core_,
            Table::AmdExtTable => root.amd_ext_,
        };
        // SAFETY: the runtime's tables begin with their size, and the slot is only reached within it.
        unsafe {
            let fits = self.offset() + size_of::<usize>() <= table.as_ref()?.minor_id as usize;
            fits.then(|| table.byte_add(self.offset()).cast())
        }
    }
}

/// Somewhere that functions can be looked up.
pub trait Source {
    fn find<F: Copy>(&self, slot: Slot<F>) -> Option<F>;
}

/// The sizes of a function's result and arguments, as the digits of one number.
const fn shape(sizes: &[usize]) -> usize {
    let mut digits = 0;
    let mut next = 0;
    while next < sizes.len() {
        digits = digits * 10 + sizes[next];
        next += 1;
    }
    digits
}

macro_rules! functions {
    (
        required { $($table:ident[$index:literal] $name:ident($($argument:ty),*) -> $result:ty;)* }
        for_tools { $($tool_table:ident[$tool_index:literal] $tool_name:ident($($tool_argument:ty),*);)* }
    ) => {
        /// The functions that every supported runtime exports.
        #[derive(Clone, Copy, Debug)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Api {
            /// Fails with the name of a function that `source` lacks.
            pub fn find(source: &impl Source) -> Result<Self, &'static CStr> {
                Ok(Self { $($name: source.find(slots::$name).ok_or(slots::$name.name)?,)* })
            }
        }

        #[allow(non_upper_case_globals, clippy::type_complexity)]
        pub mod slots {
            use super::*;

            $(pub const $name: Slot<unsafe extern "C" fn($($argument),*) -> $result> =
                Slot::new(concat!(stringify!($name), "\0"), Table::$table, $index);)*
            $(pub const $tool_name: Slot<unsafe extern "C" fn($($tool_argument),*) -> Status> =
                Slot::new(concat!(stringify!($tool_name), "\0"), Table::$tool_table, $tool_index);)*

            /// Newer than ROCm 6.3, so it leaves no facts.
            pub const hsa_amd_queue_create: Slot<unsafe extern "C" fn(Agent, *mut QueueDescriptor, u32) -> Status> =
                Slot::new("hsa_amd_queue_create\0", Table::AmdExtTable, 86);
            /// Newer than ROCm 6.3, as is the next.
            pub const hsa_amd_counted_queue_acquire: Slot<AcquireCountedQueue> =
                Slot::new("hsa_amd_counted_queue_acquire\0", Table::AmdExtTable, 76);
            pub const hsa_amd_counted_queue_release: Slot<unsafe extern "C" fn(*mut Queue) -> Status> =
                Slot::new("hsa_amd_counted_queue_release\0", Table::AmdExtTable, 77);
        }

        pub(super) const FUNCTIONS: &[Fact] = &[
            $(functions!(@place $table $name), functions!(@shape $name $result $(, $argument)*),)*
            $(functions!(@place $tool_table $tool_name), functions!(@shape $tool_name Status $(, $tool_argument)*),)*
        ];
    };
    (@place $table:ident $name:ident) => {
        (concat!("offsetof(", stringify!($table), ", ", stringify!($name), "_fn)"), slots::$name.offset())
    };
    (@shape $name:ident $($type:ty),*) => {
        (concat!("shape(", stringify!($name), ")"), shape(&[$(size_of::<$type>()),*]))
    };
}

type Any = *mut c_void;

/// Takes the agent, the queue's type and priority, an error handler with its data, and flags.
pub type AcquireCountedQueue =
    unsafe extern "C" fn(Agent, u32, u32, QueueErrorHandler, Any, u64, *mut *mut Queue) -> Status;

functions! {
    required {
        CoreApiTable[0] hsa_init() -> Status;
        CoreApiTable[1] hsa_shut_down() -> Status;
        CoreApiTable[2] hsa_system_get_info(u32, Any) -> Status;
        CoreApiTable[5] hsa_iterate_agents(Visitor<Agent>, Any) -> Status;
        CoreApiTable[6] hsa_agent_get_info(Agent, u32, Any) -> Status;
        CoreApiTable[7] hsa_queue_create(Agent, u32, u32, QueueErrorHandler, Any, u32, u32, *mut *mut Queue) -> Status;
        CoreApiTable[9] hsa_queue_destroy(*mut Queue) -> Status;
        CoreApiTable[11] hsa_queue_load_read_index_scacquire(*const Queue) -> u64;
        CoreApiTable[12] hsa_queue_load_read_index_relaxed(*const Queue) -> u64;
        CoreApiTable[14] hsa_queue_load_write_index_relaxed(*const Queue) -> u64;
        CoreApiTable[15] hsa_queue_store_write_index_relaxed(*const Queue, u64) -> ();
        CoreApiTable[16] hsa_queue_store_write_index_screlease(*const Queue, u64) -> ();
        CoreApiTable[17] hsa_queue_cas_write_index_scacq_screl(*const Queue, u64, u64) -> u64;
        CoreApiTable[18] hsa_queue_cas_write_index_scacquire(*const Queue, u64, u64) -> u64;
        CoreApiTable[19] hsa_queue_cas_write_index_relaxed(*const Queue, u64, u64) -> u64;
        CoreApiTable[20] hsa_queue_cas_write_index_screlease(*const Queue, u64, u64) -> u64;
        CoreApiTable[21] hsa_queue_add_write_index_scacq_screl(*const Queue, u64) -> u64;
        CoreApiTable[22] hsa_queue_add_write_index_scacquire(*const Queue, u64) -> u64;
        CoreApiTable[23] hsa_queue_add_write_index_relaxed(*const Queue, u64) -> u64;
        CoreApiTable[24] hsa_queue_add_write_index_screlease(*const Queue, u64) -> u64;
        CoreApiTable[37] hsa_signal_create(i64, u32, *const Agent, *mut Signal) -> Status;
        CoreApiTable[38] hsa_signal_destroy(Signal) -> Status;
        CoreApiTable[40] hsa_signal_load_scacquire(Signal) -> i64;
        CoreApiTable[42] hsa_signal_store_screlease(Signal, i64) -> ();
        CoreApiTable[44] hsa_signal_wait_scacquire(Signal, u32, i64, u64, u32) -> i64;
        CoreApiTable[67] hsa_signal_subtract_screlease(Signal, i64) -> ();
        CoreApiTable[84] hsa_executable_destroy(Executable) -> Status;
        CoreApiTable[86] hsa_executable_freeze(Executable, *const c_char) -> Status;
        CoreApiTable[93] hsa_executable_symbol_get_info(Symbol, u32, Any) -> Status;
        CoreApiTable[94] hsa_executable_iterate_symbols(Executable, PartVisitor<Symbol>, Any) -> Status;
        CoreApiTable[95] hsa_status_string(Status, *mut *const c_char) -> Status;
        CoreApiTable[98] hsa_system_get_major_extension_table(u16, u16, usize, Any) -> Status;
        CoreApiTable[116] hsa_code_object_reader_create_from_memory(*const c_void, usize, *mut CodeObjectReader) -> Status;
        CoreApiTable[117] hsa_code_object_reader_destroy(CodeObjectReader) -> Status;
        CoreApiTable[118] hsa_executable_create_alt(u32, u32, *const c_char, *mut Executable) -> Status;
        CoreApiTable[120] hsa_executable_load_agent_code_object(Executable, Agent, CodeObjectReader, *const c_char, Any) -> Status;
        AmdExtTable[2] hsa_amd_profiling_set_profiler_enabled(*mut Queue, i32) -> Status;
        AmdExtTable[4] hsa_amd_profiling_get_dispatch_time(Agent, Signal, *mut DispatchTime) -> Status;
        AmdExtTable[10] hsa_amd_queue_cu_set_mask(*const Queue, u32, *const u32) -> Status;
        AmdExtTable[11] hsa_amd_memory_pool_get_info(Pool, u32, Any) -> Status;
        AmdExtTable[12] hsa_amd_agent_iterate_memory_pools(Agent, Visitor<Pool>, Any) -> Status;
        AmdExtTable[13] hsa_amd_memory_pool_allocate(Pool, usize, u32, *mut Any) -> Status;
        AmdExtTable[14] hsa_amd_memory_pool_free(Any) -> Status;
        AmdExtTable[15] hsa_amd_memory_async_copy(Any, Agent, Any, Agent, usize, u32, *const Signal, Signal) -> Status;
        AmdExtTable[18] hsa_amd_agent_memory_pool_get_info(Agent, Pool, u32, Any) -> Status;
        AmdExtTable[19] hsa_amd_agents_allow_access(u32, *const Agent, *const u32, *const c_void) -> Status;
        AmdExtTable[39] hsa_amd_queue_set_priority(*mut Queue, u32) -> Status;
    }
    for_tools {
        AmdExtTable[37] hsa_amd_queue_intercept_create(Agent, u32, u32, QueueErrorHandler, Any, u32, u32, *mut *mut Queue);
        AmdExtTable[38] hsa_amd_queue_intercept_register(*mut Queue, Interceptor, Any);
        AmdExtTable[68] hsa_amd_queue_get_info(*mut Queue, u32, Any);
    }
}

/// The loader extension's functions, version 1.01.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Loader {
    pub query_host_address: Option<unsafe extern "C" fn(u64, *mut *const c_void) -> Status>,
    query_segment_descriptors: usize,
    query_executable: usize,
    pub executable_iterate_loaded_code_objects:
        Option<unsafe extern "C" fn(Executable, PartVisitor<LoadedCodeObject>, Any) -> Status>,
    pub loaded_code_object_get_info:
        Option<unsafe extern "C" fn(LoadedCodeObject, u32, Any) -> Status>,
}

macro_rules! loader_places {
    ($($name:ident)*) => {&[
        ("sizeof(hsa_ven_amd_loader_1_01_pfn_t)", size_of::<Loader>()),
        $((
            concat!("offsetof(hsa_ven_amd_loader_1_01_pfn_t, hsa_ven_amd_loader_", stringify!($name), ")"),
            offset_of!(Loader, $name),
        ),)*
    ]};
}

pub(super) const LOADER_FUNCTIONS: &[Fact] = loader_places!(query_host_address executable_iterate_loaded_code_objects loaded_code_object_get_info);
