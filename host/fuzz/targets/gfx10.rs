//! Traces of gfx10.3.
#![no_main]

wavetap_fuzz::trace_target!(wavetap_gfx11::trace::Gfx10Trace, "gfx1030");
