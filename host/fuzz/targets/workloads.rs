//! rocprof-compute's folders, through the report.
#![no_main]

use wavetap_fuzz::{analyse_files, join, target};

const FILES: [&str; 4] = [
    "pmc_perf.csv",
    "SQ_LEVEL_WAVES.csv",
    "sysinfo.csv",
    "roofline.csv",
];

const WIDE: &str = "Dispatch_ID,GPU_ID,Grid_Size,Kernel_Name,SQ_WAVES,TCC_HIT[0],TCC_HIT[1],SQ_ACCUM_PREV_HIRES,Start_Timestamp,End_Timestamp\n\
                    0,2,4096,copy,64,10,30,900,1000.5,6000\n1,2,4096,copy,64,10,30,900,8.1097E+14,8.1097E+14\n";
const LONG: &str = "GPU_ID,Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n\
                    2,1,copy,10,15,TCC_HIT[1],30\n2,1,copy,10,15,TCC_HIT[0],10\n2,1,copy,50,57,SQ_WAVES,64\n";
const SYSTEM: &str = "workload_name,gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,max_sclk,total_l2_chan,num_xcd\ncopy,gfx942,304,4,32,2100,2,8\n";
const CEILINGS: &str = "device,HBMBw,FP32Flops\n0,4000.5,20000\n";

target!(
    [WIDE, LONG].map(|counters| join(&[counters, WIDE, SYSTEM, CEILINGS])),
    |input| analyse_files(FILES, input)
);
