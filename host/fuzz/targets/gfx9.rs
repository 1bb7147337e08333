//! Traces of gfx9 and MI300.
#![no_main]

wavetap_fuzz::trace_target!(wavetap_gfx9::trace::Gfx9Trace, "gfx950");
