//! Traces of MI400.
#![no_main]

wavetap_fuzz::trace_target!(wavetap_mi400::trace::Mi400Trace, "gfx1250");
