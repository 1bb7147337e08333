//! Reads thread-trace captures and their code objects, decodes them, and says where the cycles went.

pub mod code;
