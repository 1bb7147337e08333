//! wavetap's packet builders and result parsers as a C library, in memory that the caller owns.
//!
//! `include/wavetap_packets.h` is the contract: it documents each function and struct, and what it asks of a caller is
//! each function's safety condition. Nothing here allocates, so the families are named rather than asked of the host.

#![allow(unsafe_code)]

mod boundary;
mod counters;
mod gpu;
mod trace;

#[unsafe(no_mangle)]
extern "C" fn wavetap_abi_version() -> u32 {
    1
}
