//! The elements of the file's lists, with the fields that are used.

use serde::Deserialize;

pub(super) type Agent = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Handle {
    pub(super) handle: u64,
}

#[derive(Deserialize)]
pub(super) struct CounterInfo {
    pub(super) id: Handle,
    pub(super) name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Symbol {
    pub(super) kernel_id: u64,
    pub(super) kernel_name: String,
    /// The name that the CSV files have.
    pub(super) formatted_kernel_name: String,
    pub(super) arch_vgpr_count: u64,
    pub(super) accum_vgpr_count: u64,
    pub(super) sgpr_count: u64,
    pub(super) code_object_id: u64,
    /// The address of its descriptor.
    pub(super) kernel_object: u64,
    /// The distance from there to its first instruction.
    pub(super) kernel_code_entry_byte_offset: Option<i64>,
}

impl Symbol {
    pub(super) fn name(&self) -> String {
        if self.formatted_kernel_name.is_empty() {
            self.kernel_name.clone()
        } else {
            self.formatted_kernel_name.clone()
        }
    }
}

#[derive(Deserialize)]
pub(super) struct MarkerText {
    /// The marker's correlation id.
    pub(super) key: u64,
    pub(super) value: String,
}

#[derive(Default, Deserialize)]
pub(super) struct Correlation {
    pub(super) internal: u64,
}

#[derive(Deserialize)]
pub(super) struct Sizes {
    pub(super) x: u64,
    pub(super) y: u64,
    pub(super) z: u64,
}

#[derive(Deserialize)]
pub(super) struct DispatchInfo {
    pub(super) agent_id: Handle,
    pub(super) queue_id: Handle,
    pub(super) kernel_id: u64,
    pub(super) dispatch_id: u64,
    pub(super) private_segment_size: u64,
    pub(super) group_segment_size: u64,
    pub(super) workgroup_size: Sizes,
    pub(super) grid_size: Sizes,
}

/// A dispatch. Early versions gave a counted one no times.
#[derive(Deserialize)]
pub(super) struct Timed {
    #[serde(default)]
    pub(super) thread_id: u64,
    #[serde(default)]
    pub(super) correlation_id: Correlation,
    #[serde(default)]
    pub(super) start_timestamp: u64,
    #[serde(default)]
    pub(super) end_timestamp: u64,
    pub(super) dispatch_info: DispatchInfo,
}

#[derive(Deserialize)]
pub(super) struct Counted {
    #[serde(default)]
    pub(super) thread_id: u64,
    pub(super) dispatch_data: Timed,
    pub(super) records: Vec<InstanceValue>,
}

/// The value of one instance of a counter.
#[derive(Deserialize)]
pub(super) struct InstanceValue {
    pub(super) counter_id: Handle,
    pub(super) value: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Marker {
    pub(super) thread_id: u64,
    pub(super) correlation_id: Correlation,
    pub(super) start_timestamp: u64,
    pub(super) end_timestamp: u64,
}
