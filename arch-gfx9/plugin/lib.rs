//! Builds `libwavetap_gfx9.so`.

wavetap_plugin::export!(family::Gfx9);
