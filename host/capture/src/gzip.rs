//! Files that are read alike whether or not gzip packed them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// The contents of the file at `path`. Its first bytes, and not its name, tell whether to unpack it.
pub(crate) fn open(path: &Path) -> io::Result<BufReader<Box<dyn Read + Send>>> {
    let mut file = BufReader::new(File::open(path)?);
    let contents: Box<dyn Read + Send> = match file.fill_buf()? {
        #[cfg(feature = "readers")]
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    Ok(BufReader::new(contents))
}
