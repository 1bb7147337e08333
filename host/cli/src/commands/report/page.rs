//! `--html`

use super::Args;
use crate::console;
use crate::failure::Outcome;
use std::path::Path;
use wavetap_capture::output::{OutputFile, WriteError};
use wavetap_host::Families;
use wavetap_trace::capture::Capture;
use wavetap_trace::html::Page;

impl Args {
    /// Writes the page, and then prints whatever else the command line asks for.
    pub(super) fn write_page(
        &self,
        path: &Path,
        capture: &Capture,
        families: &Families,
    ) -> Outcome {
        // Before decoding, so that a path that cannot be written is refused at once.
        let mut file = OutputFile::create(path)?;
        let (settings, decoding) = (
            self.settings(),
            self.reading.decoding(families, capture.size())?,
        );
        let (page, report) = if self.extent.json
            || self.extent.all
            || self.wave.is_some()
            || settings.focus.is_some()
        {
            Page::with_report(capture, &decoding.options, &settings)
                .map(|(page, report)| (page, Some(report)))?
        } else {
            (Page::new(capture, &decoding.options, &settings)?, None)
        };
        drop(decoding);
        page.write(&mut file)
            .map_err(|cause| WriteError::new(path, cause))?;
        file.finish()?;
        console::tell("wrote", path.display());
        if let Some(report) = report {
            return self.show(report);
        }
        page.warnings().iter().for_each(console::warn);
        Ok(())
    }
}
