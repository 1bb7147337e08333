//! MI300 and MI350 write gfx9's thread trace.

use wavetap_gfx9::trace::Gfx9Trace;

wavetap_core::trace_formats!(crate::Mi300: 9 => Gfx9Trace);
