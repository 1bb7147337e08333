//! The integration tests of `wavetap-trace`, in one program so that they link once.

mod code_corpus;
mod code_layout;
mod code_objects;
mod instructions;
mod opcodes;
