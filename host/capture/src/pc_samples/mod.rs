//! The files of PC samples. They can hold hundreds of millions, so they are streamed.
//!
//! | File | A sample's instruction | Also |
//! |---|---|---|
//! | [`*_pc_samples.bin`](Block), which `record` writes | An address, in a code object beside it | The compute unit; the counts of lost and invalid samples |
//! | rocprofv3's `*_results.json` | An address, with its text and source line | The compute unit; the kernels' addresses |
//! | rocprofv3's [`*_pc_sampling_METHOD.csv`](TableWriter) | Only its text and source line | |
//! | A viewer folder | A row of a whole listing | Only sums: no times, lanes or dispatches |

mod raw_file;
#[cfg(feature = "readers")]
mod reading;
#[cfg(feature = "readers")]
mod table;
#[cfg(feature = "readers")]
mod viewer;

pub use raw_file::{Block, StoredSample};
#[cfg(feature = "readers")]
pub use {reading::*, table::TableWriter};
