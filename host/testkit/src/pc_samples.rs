//! rocprofv3's files of stochastic PC samples for the made-up process of [`rocprof`](crate::rocprof).
//!
//! The kernel `gemm` starts at address 256 of code object 2, and has the [`LISTING`]. Of each ten samples, all of
//! dispatch 1, six are at its wait with 64 lanes, three issue the multiplication with 16, and one is at the branch.

use std::io::{self, Write};

/// Each instruction's address, text and source line.
pub const LISTING: [(u64, &str, u32); 6] = [
    (256, "s_load_dword s4, s[0:1], 0x0", 1),
    (264, "global_load_dword v1, v[2:3], off", 2),
    (272, "s_waitcnt vmcnt(0)", 3),
    (276, "v_mul_f32_e32 v0, v0, v1", 3),
    (280, "s_cbranch_scc1 65531", 4),
    (284, "s_endpgm", 5),
];

const TYPE: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_";
const REASON: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";

/// A sample: the index of its instruction, its lanes, whether it issued, its type and its reason.
type Sample = (usize, u64, u8, &'static str, &'static str);

fn sample(number: u64) -> Sample {
    match number % 10 {
        0..6 => (2, u64::MAX, 0, "NO_INST", "WAITCNT"),
        6..9 => (3, 0xffff, 1, "VALU", "OTHER_WAIT"),
        _ => (4, u64::MAX, 0, "NO_INST", "NO_INSTRUCTION_AVAILABLE"),
    }
}

/// Writes `*_pc_sampling_stochastic.csv`, whose clock starts at `start_ns`.
pub fn write_table(file: &mut impl Write, samples: u64, start_ns: u64) -> io::Result<()> {
    writeln!(
        file,
        r#""Sample_Timestamp","Exec_Mask","Dispatch_Id","Instruction","Instruction_Comment","Correlation_Id","Wave_Issued_Instruction","Instruction_Type","Stall_Reason","Wave_Count""#
    )?;
    for number in 0..samples {
        let (index, lanes, issued, kind, reason) = sample(number);
        let (_, text, line) = LISTING[index];
        let time = start_ns + number;
        writeln!(
            file,
            r#"{time},{lanes},1,"{text}","/src/gemm.hip:{line}",1,{issued},"{TYPE}{kind}","{REASON}{reason}",8"#
        )?;
    }
    Ok(())
}

/// Writes a `*_results.json` that has no dispatches. Samples alternate between two compute units.
pub fn write_json(file: &mut impl Write, samples: u64) -> io::Result<()> {
    let texts = LISTING.map(|(_, text, _)| format!("\"{text}\"")).join(",");
    let comments = LISTING
        .map(|(.., line)| format!("\"/src/gemm.hip:{line}\""))
        .join(",");
    write!(
        file,
        r#"{{"rocprofiler-sdk-tool":[{{"agents":[],"counters":[],"strings":{{"pc_sample_instructions":[{texts}],"pc_sample_comments":[{comments}]}},
"code_objects":[{{"code_object_id":2,"load_delta":4096}}],"kernel_symbols":[{{"kernel_id":9,"code_object_id":2,"kernel_name":"gemm.kd",
"kernel_object":4160,"kernel_code_entry_byte_offset":192}}],"callback_records":{{"counter_collection":[]}},
"buffer_records":{{"kernel_dispatch":[],"pc_sample_host_trap":[],"pc_sample_stochastic":["#
    )?;
    for number in 0..samples {
        let (index, lanes, issued, kind, reason) = sample(number);
        let comma = if number > 0 { "," } else { "" };
        write!(
            file,
            r#"{comma}{{"record":{{"flags":{{"has_mem_cnt":0}},"hw_id":{{"chiplet":0,"wave_id":0,"simd_id":2,"cu_or_wgp_id":{},"shader_engine_id":2}},
"pc":{{"code_object_id":2,"code_object_offset":{}}},"exec_mask":{lanes},"timestamp":{number},"dispatch_id":1,"corr_id":{{"internal":1,"external":0}},
"wave_issued":{issued},"inst_type":"{TYPE}{kind}","wave_cnt":8,"snapshot":{{"stall_reason":"{REASON}{reason}"}}}},"inst_index":{index}}}"#,
            number % 2,
            LISTING[index].0,
        )?;
    }
    write!(file, "]}}}}]}}")
}

/// The `filenames.json` and the `code.json` of a viewer folder with a hundred samples.
pub fn viewer_folder() -> [String; 2] {
    let index = r#"{"gfxip":9,"is_pcs_stochastic":true,"pc_sampling":true,"thread_trace":false,"wave_filenames":null}"#;
    let mut rows = vec![r#"["; gemm",0,0,"gemm",2,256,0,0,0,0,0,0,[0,0,0,0]]"#.to_owned()];
    for (number, (address, text, line)) in (1..).zip(LISTING) {
        let counts = match address {
            272 => "0,60,[0,0,0,60]",
            276 => "30,0,[0,0,0,0]",
            280 => "0,10,[0,10,0,0]",
            _ => "0,0,[0,0,0,0]",
        };
        rows.push(format!(
            r#"["{text}",0,{number},"/src/gemm.hip:{line}",2,{address},0,0,0,0,{counts}]"#
        ));
    }
    let code = format!(
        r#"{{"code":[{}],"header":["ISA","_","LineNumber","Source","Codeobj","Vaddr","Hit","Latency","Stall","Idle","PC_Issued","PC_Stalled","Stall_Reasons"]}}"#,
        rows.join(",")
    );
    [index.to_owned(), code]
}
