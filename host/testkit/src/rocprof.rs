//! rocprofv3's database and JSON for a made-up process, with the tables and keys of AMD's writers.
//!
//! The process has one gfx942 GPU with 304 compute units. Odd dispatches run `gemm` for 5 µs on a grid of 1024×2, and even
//! ones `scale` for 1 µs on a grid of 256. If they are counted, `TCC_HIT` has the instances 10 and 30, and `SQ_WAVES`
//! is 32. The range `step` lasts 100 µs and launches the first dispatch.

use std::fmt::Write;

const GPU: &str = r#"{"id":{"handle":77},"type":2,"node_id":4,"logical_node_id":4,"gpu_id":900,"name":"gfx942","gfx_target_version":90402,
"simd_count":1216,"simd_per_cu":4,"array_count":32,"simd_arrays_per_engine":1,"num_xcc":8,"fw_version":{"uCode":1}}"#;

/// The `Guid` of the process that has the number `process`.
pub fn guid(process: u32) -> String {
    format!("0000-{process:04}")
}

/// The SQL that adds the process with the number `process` to a database.
pub fn database_script(process: u32, dispatches: u64, is_counted: bool) -> String {
    let counted = u8::from(is_counted);
    let script = format!(
        r#"BEGIN;
CREATE TABLE rocpd_string$ (id INTEGER PRIMARY KEY, string TEXT);
CREATE TABLE rocpd_info_agent$ (id INTEGER PRIMARY KEY, type TEXT, logical_index INTEGER, extdata JSONB);
CREATE TABLE rocpd_info_pmc$ (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE rocpd_info_kernel_symbol$ (id INTEGER PRIMARY KEY, kernel_name TEXT, display_name TEXT,
    sgpr_count INTEGER, arch_vgpr_count INTEGER, accum_vgpr_count INTEGER);
CREATE TABLE rocpd_event$ (id INTEGER PRIMARY KEY, category_id INTEGER, stack_id INTEGER, extdata JSONB DEFAULT '{{}}');
CREATE TABLE rocpd_pmc_event$ (id INTEGER PRIMARY KEY, event_id INTEGER, pmc_id INTEGER, value REAL);
CREATE TABLE rocpd_region$ (id INTEGER PRIMARY KEY, tid INTEGER, start BIGINT, "end" BIGINT, name_id INTEGER, event_id INTEGER);
CREATE TABLE rocpd_kernel_dispatch$ (id INTEGER PRIMARY KEY, tid INTEGER, agent_id INTEGER, kernel_id INTEGER,
    dispatch_id INTEGER, queue_id INTEGER, start BIGINT, "end" BIGINT, private_segment_size INTEGER, group_segment_size INTEGER,
    workgroup_size_x INTEGER, workgroup_size_y INTEGER, workgroup_size_z INTEGER,
    grid_size_x INTEGER, grid_size_y INTEGER, grid_size_z INTEGER, event_id INTEGER);
INSERT INTO rocpd_string$ VALUES (1, 'KERNEL_DISPATCH'), (2, 'MARKER_CORE_RANGE_API'), (3, 'roctxThreadRangeA');
INSERT INTO rocpd_info_agent$ VALUES (0, 'CPU', 0, '{{"simd_count":0}}'), (4, 'GPU', 4, '{GPU}');
INSERT INTO rocpd_info_pmc$ VALUES (20, 'SQ_WAVES'), (21, 'TCC_HIT');
INSERT INTO rocpd_info_kernel_symbol$ VALUES (8, 'scale.kd', 'scale', 16, 8, 0), (9, 'gemm.kd', 'gemm', 48, 64, 32);
INSERT INTO rocpd_event$ VALUES (1, 2, 1, '{{"message":"step"}}');
INSERT INTO rocpd_region$ VALUES (1, {process}, 1000, 101000, 3, 1);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {dispatches})
INSERT INTO rocpd_kernel_dispatch$ SELECT n, {process}, 4, 8 + n % 2, n, 1, 10000 * n, 10000 * n + 1000 + 4000 * (n % 2),
    0, 4096 * (n % 2), 256, 1, 1, 256 + 768 * (n % 2), 1 + n % 2, 1, n + 1 FROM numbers;
INSERT INTO rocpd_event$ (id, category_id, stack_id) SELECT event_id, 1, dispatch_id FROM rocpd_kernel_dispatch$;
INSERT INTO rocpd_pmc_event$ (event_id, pmc_id, value) SELECT event_id, column1, column2
    FROM rocpd_kernel_dispatch$ CROSS JOIN (VALUES (21, 10), (21, 30), (20, 32)) WHERE {counted};
COMMIT;"#
    );
    script.replace('$', &format!("_{}", guid(process).replace('-', "_")))
}

/// The text of `*_results.json` for the process with the number 1.
pub fn results_json(dispatches: u64, is_counted: bool) -> String {
    let mut timed = String::new();
    let mut counted = String::new();
    for id in 1..=dispatches {
        let is_gemm = id % 2;
        let comma = if id > 1 { "," } else { "" };
        let start = 10_000 * id;
        let fields = format!(
            r#""correlation_id":{{"internal":{id},"external":0}},"start_timestamp":{start},"end_timestamp":{},"dispatch_info":{{
"agent_id":{{"handle":77}},"queue_id":{{"handle":1}},"kernel_id":{},"dispatch_id":{id},"private_segment_size":0,"group_segment_size":{},
"workgroup_size":{{"x":256,"y":1,"z":1}},"grid_size":{{"x":{},"y":{},"z":1}}}}"#,
            start + 1000 + 4000 * is_gemm,
            8 + is_gemm,
            4096 * is_gemm,
            256 + 768 * is_gemm,
            1 + is_gemm,
        );
        let _ = write!(timed, r#"{comma}{{"kind":11,"thread_id":1,{fields}}}"#);
        if is_counted {
            let records = [(21, 10), (21, 30), (20, 32)]
                .map(|(counter, value)| {
                    format!(r#"{{"counter_id":{{"handle":{counter}}},"value":{value}.0}}"#)
                })
                .join(",");
            let _ = write!(
                counted,
                r#"{comma}{{"thread_id":1,"dispatch_data":{{{fields}}},"records":[{records}]}}"#
            );
        }
    }
    format!(
        r#"{{"rocprofiler-sdk-tool":[{{"metadata":{{"pid":1}},"agents":[{{"id":{{"handle":76}},"simd_count":0}},{GPU}],
"counters":[{{"id":{{"handle":20}},"name":"SQ_WAVES"}},{{"id":{{"handle":21}},"name":"TCC_HIT"}}],
"strings":{{"marker_api":[{{"key":1,"value":"step"}}]}},
"kernel_symbols":[{{"kernel_id":0,"kernel_name":""}},
{{"kernel_id":8,"kernel_name":"scale.kd","formatted_kernel_name":"scale","sgpr_count":16,"arch_vgpr_count":8,"accum_vgpr_count":0}},
{{"kernel_id":9,"kernel_name":"gemm.kd","formatted_kernel_name":"gemm","sgpr_count":48,"arch_vgpr_count":64,"accum_vgpr_count":32}}],
"callback_records":{{"counter_collection":[{counted}]}},
"buffer_records":{{"kernel_dispatch":[{timed}],"hip_api":[],
"marker_api":[{{"kind":32,"thread_id":1,"correlation_id":{{"internal":1}},"start_timestamp":1000,"end_timestamp":101000}}]}}}}]}}"#
    )
}

/// The kernel trace of the process with the number 1, as `rocpd convert` writes it.
pub fn kernel_trace(dispatches: u64) -> String {
    let mut text = "Guid,Kind,Agent_Id,Queue_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,\
        Lds_Block_Size,Scratch_Size,Vgpr_Count,Accum_Vgpr_Count,Sgpr_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,\
        Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n"
        .to_owned();
    let guid = guid(1);
    for id in 1..=dispatches {
        let start = 10_000 * id;
        let (kernel, nanoseconds, shape) = match id % 2 {
            1 => ("9,gemm", 5000, "4096,0,64,32,48,256,1,1,1024,2,1"),
            _ => ("8,scale", 1000, "0,0,8,0,16,256,1,1,256,1,1"),
        };
        let _ = writeln!(
            text,
            "{guid},KERNEL_DISPATCH,Agent 4,1,1,{id},{kernel},{id},{start},{},{shape}",
            start + nanoseconds
        );
    }
    text
}
