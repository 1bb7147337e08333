//! The integration tests of `wavetap-trace`, in one program so that they link once.

mod code_corpus;
mod code_layout;
mod code_objects;
mod decode_corpus;
mod decoding;
mod diff_corpus;
mod instructions;
mod opcodes;
mod perfetto;
mod ranges;
mod report_corpus;
mod report_known;
mod report_verdicts;
mod rgp;
mod sample;
mod streaming;
mod tokens;
mod unknown_opcodes;
mod viewer;
mod viewer_input;
mod waves_gfx9;
mod waves_rdna;
