//! Traces of gfx11.
#![no_main]

wavetap_fuzz::trace_target!(wavetap_gfx11::trace::Gfx11Trace, "gfx1100");
