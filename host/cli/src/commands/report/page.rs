//! `--html`

use super::Args;
use crate::console;
use crate::failure::Outcome;
use std::path::Path;
use wavetap_host::Families;
use wavetap_host::output::{OutputFile, WriteError};
use wavetap_trace::capture::Capture;
use wavetap_trace::html::Page;
use wavetap_trace::report::Settings;

impl Args {
    /// Writes the page, and then prints whatever else the command line asks for.
    pub(super) fn write_page(&self, path: &Path, capture: &Capture, families: &Families) -> Outcome {
        // Before decoding, so that a path that cannot be written is refused at once.
        let mut file = OutputFile::create(path)?;
        let mut settings = self.selection.apply(Settings::default());
        settings.top = self.top.map_or(settings.top, |top| top as usize);
        let page = Page::new(capture, &self.reading.decoding(families, capture.size())?.options, &settings)?;
        page.write(&mut file).map_err(|cause| WriteError::new(path, cause))?;
        file.finish()?;
        console::tell("wrote", path.display());
        if self.json || self.all || self.wave.is_some() || self.settings().focus.is_some() {
            return self.show(capture, families);
        }
        page.warnings().iter().for_each(console::warn);
        Ok(())
    }
}
