//! Requests for packets.

use crate::GPUS;
use serde_json::{Value, json};

/// One of each kind for each GPU, with every key.
pub fn samples() -> impl Iterator<Item = Value> {
    GPUS.into_iter().flat_map(|gfx| {
        let usual = json!({"gfx": gfx});
        let row = [15, 7, 3, 0];
        let shaped = json!({
            "gfx": gfx, "xcc_num": 1, "xcc_per_aid": 1, "se_num": 2, "shader_arrays_per_se": 1, "cu_num": 14,
            "cu_bitmap": [row, row, row, row], "ip_bases": {"GC": ["0x1260", "0xa000"]}, "timestamp_hz": 100_000_000,
        });
        let events = json!([{"block": "SQ", "event": 4, "flags": 0}, {"block": "TA", "instance": 1, "event": 15}]);
        let settings = json!({
            "target_cu": 1, "se_mask": 1, "simd_select": 1, "buffer_size": 4 << 20, "buffers": 1, "occupancy": false,
            "timestamps": true, "perf_counters": [[4, 15]], "perf_period": 3, "perf_mask": 255,
        });
        [
            json!({"agent": shaped, "events": events, "concurrent": 0, "unverified_paths": true, "output_address": 4096}),
            json!({"name": "a", "agent": usual, "events": events, "output_address": 4096, "command_address": "0x8000"}),
            json!({"agent": shaped, "settings": settings, "control_address": 4096, "data_addresses": ["0x1000000"]}),
            json!({
                "kind": "trace", "agent": usual, "settings": {"buffers": 3, "se_mask": 1}, "control_address": 4096,
                "data_addresses": ["0x10000000", "0x20000000", "0x30000000"],
                "swaps": [{"next": "0x30000000", "previous": "0x10000000", "second": false}],
            }),
            json!({"agent": usual, "marker": {"id": 1, "address": 4096, "size": 256, "unload": 0, "from_start": 1}}),
        ]
    })
}
