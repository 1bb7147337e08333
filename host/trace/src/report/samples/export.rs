//! Writes rocprofv3's tables from the samples that `record` saved.

use super::program::{code_source, code_text};
use super::tally::CodeFinder;
use crate::decode::Options;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use wavetap_capture::names::FileKind;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::pc_samples::{ListedInstruction, SampleFile, TableWriter};
use wavetap_capture::run::{Pass, Run};
use wavetap_core::sampling::Method;
use wavetap_core::sqtt::Pc;

/// Writes `*_pc_sampling_METHOD.csv` beside each file of samples that `record` left in `run`.
///
/// The library in the profiled program cannot, since the rows have the text of instructions.
pub fn write_sample_tables(run: &Run, options: &Options) -> Result<(), WriteError> {
    for pass in run.passes() {
        for file in pass.sample_files() {
            if matches!(file, SampleFile::Raw(_)) {
                write_tables(pass, &file, options)?;
            }
        }
    }
    Ok(())
}

fn write_tables(pass: &Pass, file: &SampleFile, options: &Options) -> Result<(), WriteError> {
    // The GPUs of one process can differ in their methods. A file that cannot be read is left to the report to name.
    let mut methods = Vec::new();
    let _ = file.read(options.families(), &mut |sample, _| {
        if !methods.contains(&sample.method) {
            methods.push(sample.method);
        }
    });
    for method in methods {
        let kind = match method {
            Method::HostTrap => FileKind::HostTrapSamples,
            Method::Stochastic => FileKind::StochasticSamples,
        };
        write_file(&kind.path(&pass.prefix), |table| {
            write_rows(
                pass,
                file,
                options,
                method,
                TableWriter::new(table, method)?,
            )
        })?;
    }
    Ok(())
}

fn write_rows(
    pass: &Pass,
    file: &SampleFile,
    options: &Options,
    method: Method,
    mut table: TableWriter<impl io::Write>,
) -> io::Result<()> {
    let mut code = CodeFinder::new(pass.sampled_code(), options.families());
    let mut instructions = HashMap::<Option<Pc>, ListedInstruction>::new();
    let mut written = Ok(());
    let read = file.read(options.families(), &mut |sample, legend| {
        if sample.method != method || written.is_err() {
            return;
        }
        let instruction = match instructions.entry(sample.pc) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let describe = |at: Pc| {
                    let (code, _) = code.find(at, None, legend.gfx)?;
                    let instruction = code.instruction_at(at.address)?;
                    Some(ListedInstruction {
                        text: code_text(&code, at.address, &instruction, options).into(),
                        source: code_source(&code, at.address).map(Into::into),
                    })
                };
                place.insert(sample.pc.and_then(describe).unwrap_or_default())
            }
        };
        written = table.append(sample, instruction);
    });
    read.map_err(io::Error::other)?;
    written
}
