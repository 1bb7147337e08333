//! Traces of gfx12.
#![no_main]

wavetap_fuzz::trace_target!(wavetap_gfx12::trace::Gfx12Trace, "gfx1201");
