//! `sysinfo.csv` and `roofline.csv`.

use super::Workload;
use crate::rocprof_csv::Sheet;
use std::path::Path;
use wavetap_core::Gfx;
use wavetap_host::agent::{Agent, Node};

/// The number in the first of the columns `names` that the file has. rocprof-compute writes 0, nothing or `N/A` for
/// what it could not find out.
fn fact(sheet: &Sheet, names: &[&str]) -> Option<f64> {
    let number = sheet.number(sheet.any_column(names)?).ok()?;
    (number > 0.0 && number.is_finite()).then_some(number)
}

fn count(sheet: &Sheet, names: &[&str]) -> Option<u64> {
    fact(sheet, names).map(|number| number as u64)
}

impl Workload {
    /// Reads `sysinfo.csv`, and returns its GPU. A column's last name is the one that it had in Omniperf 1.
    pub(crate) fn read_system(&mut self, path: &Path) -> Result<Agent, String> {
        let mut sheet = Sheet::open(path, "workload_name")?;
        let target = sheet.any_column(&["gpu_arch", "gpu_soc"]);
        let target =
            target.ok_or("its header has no column gpu_arch, so it is not rocprof-compute's")?;
        if !sheet.advance()? {
            return Err("it has a header and no GPU".to_owned());
        }
        sheet.check_width()?;
        let gfx = sheet.text(Some(target)).to_ascii_lowercase().parse();
        let gfx = gfx.map_err(|_| sheet.misfit(target, "a target such as gfx942"))?;

        let model = sheet.text(sheet.any_column(&["gpu_model", "name"]));
        self.model = (!model.is_empty()).then(|| model.into_owned());
        self.memory_clock_mhz = fact(&sheet, &["max_mclk", "mclk"]);
        self.memory_gb_per_second = fact(&sheet, &["hbm_bw", "hbmBW"]);
        self.memory_channels = count(&sheet, &["num_hbm_channels"]);
        self.l2_channels = count(&sheet, &["total_l2_chan", "L2Banks"]);
        gpu(&sheet, gfx)
    }

    /// Reads `roofline.csv`.
    pub(crate) fn read_ceilings(&mut self, path: &Path) -> Result<(), String> {
        let mut sheet = Sheet::open(path, "HBMBw")?;
        let headings: Vec<_> = sheet
            .headings()
            .map(|heading| heading.to_ascii_lowercase())
            .collect();
        let mut ceilings = std::collections::BTreeMap::new();
        while sheet.advance()? {
            sheet.check_width()?;
            for (column, heading) in headings.iter().enumerate() {
                if !heading.ends_with("bw") && !heading.ends_with("ops") {
                    continue;
                }
                let rate = sheet.number(column)?;
                if rate > 0.0 && rate.is_finite() {
                    let highest = ceilings.entry(heading.clone()).or_insert(rate);
                    *highest = rate.max(*highest);
                }
            }
        }
        self.ceilings = ceilings;
        Ok(())
    }
}

/// The GPU, with the file's facts under the driver's names for them.
fn gpu(sheet: &Sheet, gfx: Gfx) -> Result<Agent, String> {
    let required = |names: &[&str]| {
        count(sheet, names).ok_or_else(|| format!("it does not give {}", names[0]))
    };
    let compute_units = required(&["cu_per_gpu", "numCU"])?;
    let simds_per_cu = required(&["simd_per_cu", "numSIMD"])?;
    let engines = required(&["se_per_gpu", "numSE"])?;
    let arrays_per_engine = count(sheet, &["sa_per_se"]).unwrap_or(1);
    let waves_per_cu = count(sheet, &["max_waves_per_cu", "maxWavesPerCU"]);
    let properties = [
        ("simd_count", compute_units.checked_mul(simds_per_cu)),
        ("simd_per_cu", Some(simds_per_cu)),
        ("array_count", engines.checked_mul(arrays_per_engine)),
        ("simd_arrays_per_engine", Some(arrays_per_engine)),
        ("num_xcc", count(sheet, &["num_xcd"])),
        ("wave_front_size", count(sheet, &["wave_size", "waveSize"])),
        (
            "max_waves_per_simd",
            waves_per_cu.and_then(|waves| waves.checked_div(simds_per_cu)),
        ),
        (
            "max_engine_clk_fcompute",
            count(sheet, &["max_sclk", "sclk"]),
        ),
        ("device_id", count(sheet, &["gpu_chip_id"])),
    ];
    let mut node = Node::default();
    for (name, value) in properties {
        node.properties
            .extend(value.map(|value| (name.to_owned(), value)));
    }
    Agent::from_node(node, gfx).map_err(|problem| problem.to_string())
}
