//! The files of one profiled process, which are written as its results come.

use crate::append::AppendFile;
use crate::claim::Claim;
use crate::prefix::Prefix;
use std::io::Write;
use wavetap_capture::launch::{self, Launch};
use wavetap_capture::names::FileKind;
use wavetap_capture::output::{WriteError, write_file};
use wavetap_capture::rocprof_csv::{CounterWriter, Dispatch};
use wavetap_core::Gfx;
use wavetap_host::collect::EngineData;

/// The files under a claimed prefix. Those that grow are made when their first record comes.
pub(crate) struct ProcessFiles {
    claim: Claim,
    launches: Option<AppendFile>,
    counters: Option<CounterWriter<AppendFile>>,
}

impl ProcessFiles {
    pub(crate) fn new(claim: Claim) -> Self {
        Self {
            claim,
            launches: None,
            counters: None,
        }
    }

    fn prefix(&self) -> &Prefix {
        &self.claim.prefix
    }

    pub(crate) fn append_launch(&mut self, launch: &Launch) -> Result<(), WriteError> {
        let prefix = &self.claim.prefix;
        let failed = |cause| WriteError::new(&launch::path(&prefix.0), cause);
        let file = match &mut self.launches {
            Some(file) => file,
            none => none.insert(AppendFile::resume(&launch::path(&prefix.0)).map_err(failed)?),
        };
        file.write_all(launch.line().as_bytes()).map_err(failed)
    }

    pub(crate) fn append_counters<'a>(
        &mut self,
        dispatch: &Dispatch,
        values: impl Iterator<Item = (&'a str, Option<f64>)>,
    ) -> Result<(), WriteError> {
        let prefix = &self.claim.prefix;
        let failed = |cause| WriteError::new(&prefix.counters(), cause);
        let writer = match &mut self.counters {
            Some(writer) => writer,
            none => {
                let file = AppendFile::create(&prefix.counters()).map_err(failed)?;
                none.insert(CounterWriter::new(file).map_err(failed)?)
            }
        };
        writer.append(dispatch, values).map_err(failed)
    }

    pub(crate) fn write_trace(
        &self,
        gpu_id: u64,
        dispatch_id: u64,
        engine: &EngineData,
    ) -> Result<(), WriteError> {
        let kind = FileKind::Trace {
            agent: Some(gpu_id),
            engine: engine.status.engine.0.into(),
            dispatch: dispatch_id,
        };
        write_file(&kind.path(&self.prefix().0), |file| {
            file.write_all(&engine.bytes)
        })
    }

    pub(crate) fn write_code_object(
        &self,
        gfx: Gfx,
        id: u64,
        elf: &[u8],
    ) -> Result<(), WriteError> {
        let kind = FileKind::CodeObject { gfx: Some(gfx), id };
        write_file(&kind.path(&self.prefix().0), |file| file.write_all(elf))
    }
}
