//! Files that grow by whole records, so that they can be read whenever the writer stops.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Each write is one record. It goes to the kernel in one call, with no buffer that a crash could lose.
#[derive(Debug)]
pub(crate) struct AppendFile {
    file: File,
    length: u64,
}

impl AppendFile {
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: File::create(path)?,
            length: 0,
        })
    }

    /// Goes on after the whole lines that the file already has, if it is there.
    pub(crate) fn resume(path: &Path) -> io::Result<Self> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        drop_torn_line(path)?;
        let length = file.metadata()?.len();
        Ok(Self { file, length })
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }
}

impl Write for AppendFile {
    /// If only part of the record fits, that part is taken back.
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        if let Err(cause) = self.file.write_all_at(record, self.length) {
            let _ = self.file.set_len(self.length);
            return Err(cause);
        }
        self.length += record.len() as u64;
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Cuts off an unfinished last line. The kernel can end a write between two pages when the writer is killed.
pub(crate) fn drop_torn_line(path: &Path) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let mut end = file.metadata()?.len();
    let mut block = [0; 4096];
    while end > 0 {
        let block = &mut block[..end.min(4096) as usize];
        end -= block.len() as u64;
        file.read_exact_at(block, end)?;
        if let Some(last) = block.iter().rposition(|&byte| byte == b'\n') {
            return file.set_len(end + last as u64 + 1);
        }
    }
    file.set_len(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_line_goes_however_long_it_is_and_whole_ones_stay() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rows.csv");
        for torn in [0, 3, 10_000] {
            let mut file = AppendFile::create(&path).unwrap();
            file.write_all(b"header\n").unwrap();
            file.write_all(format!("row\n{}", "x".repeat(torn)).as_bytes())
                .unwrap();
            drop_torn_line(&path).unwrap();
            assert_eq!(std::fs::read_to_string(&path).unwrap(), "header\nrow\n");
        }
    }
}
