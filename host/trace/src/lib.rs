//! Reads thread-trace captures and their code objects, decodes them, and says where the cycles went.
//!
//! [`capture`] finds the files and [`code`] reads the code objects among them. [`decode`] streams a trace's waves to
//! an observer, such as the one in [`stats`]. [`export`] writes files for other tools.

mod warnings;

pub mod capture;
pub mod code;
pub mod coverage;
pub mod decode;
pub mod export;
pub mod report;
pub mod stats;

pub use warnings::Warnings;
