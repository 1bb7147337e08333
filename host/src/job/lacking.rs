//! rocprofv3's keys that only add an output which wavetap lacks. A job that has them runs, with a warning.

/// The keys that ask for traces of API calls and more, among them those of kernels and of ROCTx.
pub(super) const WITH_KERNELS_AND_MARKERS: [&str; 2] = ["sys_trace", "runtime_trace"];

const KEYS: &[&str] = &[
    // Traces of other things than kernels.
    "sys_trace",
    "runtime_trace",
    "hip_trace",
    "hip_runtime_trace",
    "hip_compiler_trace",
    "hip_graph_trace",
    "hip_event_trace",
    "hsa_trace",
    "hsa_core_trace",
    "hsa_amd_trace",
    "hsa_image_trace",
    "hsa_finalizer_trace",
    "memory_copy_trace",
    "memory_allocation_trace",
    "scratch_memory_trace",
    "kfd_trace",
    "kfd_page_migration_trace",
    "kfd_page_mapping_trace",
    "kfd_queue_trace",
    "kfd_dropped_events_trace",
    "rccl_trace",
    "ompt_trace",
    "kokkos_trace",
    "rocdecode_trace",
    "rocjpeg_trace",
    "rocshmem_trace",
    "hipfile_trace",
    // Summaries, and the forms of outputs.
    "summary",
    "summary_per_domain",
    "summary_groups",
    "summary_output_file",
    "summary_units",
    "group_by_queue",
    "output_config",
    "minimum_output_data",
    "att_parse",
    "perfetto_backend",
    "perfetto_buffer_size",
    "perfetto_buffer_fill_policy",
    "perfetto_shmem_size_hint",
    // rocprofv3's own housekeeping.
    "log_level",
    "disable_signal_handlers",
    "process_sync",
];

pub(super) fn is_lacking(key: &str) -> bool {
    KEYS.contains(&key)
}
