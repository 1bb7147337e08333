//! The simulator against AMD's own streams, and the builders and collectors against the simulator.

mod amd_streams;
mod collectors;
mod common;
mod coordinates;
mod engine;
mod fused_off;
mod traces;
mod values;
