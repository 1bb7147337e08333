//! `<prefix>_pc_samples.bin`: the samples as the hardware gave them, each with its dispatch and its place in the code.
//!
//! The file is a row of blocks, which are appended as samples come. Each is a header and its samples, little-endian.

use bytemuck::{Pod, Zeroable};
use wavetap_core::Gfx;
use wavetap_core::sampling::{Method, RawSample};

const MAGIC: [u8; 8] = *b"wavetapS";
const VERSION: u32 = 1;

const HOST_TRAP: u8 = 0;
const STOCHASTIC: u8 = 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    samples: u32,
    gpu_id: u32,
    gfx: Gfx,
    method: u8,
    interval: u64,
    lost: u64,
    invalid: u64,
}

/// One sample in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct StoredSample {
    /// The trap handler's record.
    pub raw: RawSample,
    /// The number of its dispatch, or 0.
    pub dispatch_id: u64,
    /// The number of the call that launched that, or 0.
    pub correlation_id: u64,
    /// The id of its code object, or 0 outside all of them.
    pub code_object: u32,
    /// The ELF address of its instruction there.
    pub address: u32,
}

/// The samples that one GPU delivered at once.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The driver's id of the GPU.
    pub gpu_id: u32,
    /// Its target.
    pub gfx: Gfx,
    /// The way in which they were taken.
    pub method: Method,
    /// The interval, in the method's unit.
    pub interval: u64,
    /// The samples since the block before that found the runtime's buffer full.
    pub lost: u64,
    /// Those that the hardware marked as invalid.
    pub invalid: u64,
    /// The others. There are fewer than 2^32.
    pub samples: &'a [StoredSample],
}

impl Block<'_> {
    /// Its bytes in the file.
    pub fn to_bytes(&self) -> Vec<u8> {
        debug_assert!(u32::try_from(self.samples.len()).is_ok());
        let header = Header {
            magic: MAGIC,
            version: VERSION,
            samples: self.samples.len() as u32,
            gpu_id: self.gpu_id,
            gfx: self.gfx,
            method: match self.method {
                Method::HostTrap => HOST_TRAP,
                Method::Stochastic => STOCHASTIC,
            },
            interval: self.interval,
            lost: self.lost,
            invalid: self.invalid,
        };
        [
            bytemuck::bytes_of(&header),
            bytemuck::cast_slice(self.samples),
        ]
        .concat()
    }
}

#[cfg(feature = "readers")]
pub(super) use reader::scan;

#[cfg(feature = "readers")]
mod reader {
    use super::{HOST_TRAP, Header, MAGIC, STOCHASTIC, StoredSample, VERSION};
    use crate::pc_samples::{PcSample, SampleLegend, SampledUnit, SamplesCutShort, TakeSample};
    use bytemuck::Pod;
    use std::fs::File;
    use std::io::{BufRead, BufReader, ErrorKind, Read};
    use std::path::Path;
    use wavetap_core::sampling::{Layout, Method};
    use wavetap_core::sqtt::Pc;
    use wavetap_host::Families;

    const NOT_SAMPLES: &str = "it is damaged, or not wavetap's file of PC samples";

    /// The next `T`, or `None` if the file ends inside it.
    fn next<T: Pod>(file: &mut impl Read) -> Result<Option<T>, String> {
        let mut value = T::zeroed();
        match file.read_exact(bytemuck::bytes_of_mut(&mut value)) {
            Ok(()) => Ok(Some(value)),
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Ok(None),
            Err(cause) => Err(cause.to_string()),
        }
    }

    impl Header {
        fn method(&self) -> Result<Method, String> {
            match (self.magic, self.version, self.method) {
                (MAGIC, VERSION, HOST_TRAP) => Ok(Method::HostTrap),
                (MAGIC, VERSION, STOCHASTIC) => Ok(Method::Stochastic),
                (MAGIC, version, _) if version > VERSION => Err(format!(
                    "its version is {version} and this wavetap reads {VERSION}; use a newer wavetap"
                )),
                _ => Err(NOT_SAMPLES.to_owned()),
            }
        }

        fn layout(&self, families: &Families) -> Result<Layout, String> {
            families
                .get(self.gfx)
                .map_err(|missing| missing.to_string())?;
            let sampling = families.sampling(self.gfx);
            let unknown = || format!("this wavetap cannot read the PC samples of a {}", self.gfx);
            Ok(sampling.ok_or_else(unknown)?.layout)
        }
    }

    impl StoredSample {
        fn read(&self, gpu_id: u32, method: Method, layout: &Layout) -> PcSample {
            let snapshot = layout.snapshot(&self.raw);
            let snapshot = snapshot.filter(|_| method == Method::Stochastic);
            let pc = Pc::new(self.code_object.into(), self.address.into());
            PcSample {
                timestamp_ns: Some(self.raw.timestamp),
                dispatch_id: self.dispatch_id,
                correlation_id: self.correlation_id,
                pc: (self.code_object != 0).then_some(pc),
                exec_mask: Some(self.raw.exec_mask),
                unit: Some(SampledUnit::new(gpu_id, layout.place(&self.raw))),
                state: snapshot.map(|snapshot| snapshot.state()),
                wave_count: snapshot.map(|snapshot| snapshot.wave_count),
                ..PcSample::new(method)
            }
        }
    }

    pub(in crate::pc_samples) fn scan(
        path: &Path,
        families: &Families,
        legend: &mut SampleLegend,
        take: TakeSample<'_>,
    ) -> Result<(), String> {
        let mut file = BufReader::new(File::open(path).map_err(|cause| cause.to_string())?);
        while !file
            .fill_buf()
            .map_err(|cause| cause.to_string())?
            .is_empty()
        {
            if !scan_block(&mut file, families, legend, take)? {
                if legend.gfx.is_none() {
                    return Err(NOT_SAMPLES.to_owned());
                }
                legend.warnings.push(SamplesCutShort.into());
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the block is whole.
    fn scan_block(
        file: &mut impl Read,
        families: &Families,
        legend: &mut SampleLegend,
        take: TakeSample<'_>,
    ) -> Result<bool, String> {
        let Some(header) = next::<Header>(file)? else {
            return Ok(false);
        };
        let method = header.method()?;
        let layout = header.layout(families)?;
        legend.gfx = Some(header.gfx);
        legend.interval = Some(header.interval);
        legend.lost = Some(header.lost.saturating_add(legend.lost.unwrap_or(0)));
        legend.invalid = Some(header.invalid.saturating_add(legend.invalid.unwrap_or(0)));
        for _ in 0..header.samples {
            let Some(stored) = next::<StoredSample>(file)? else {
                return Ok(false);
            };
            take(&stored.read(header.gpu_id, method, &layout), legend);
        }
        Ok(true)
    }
}
