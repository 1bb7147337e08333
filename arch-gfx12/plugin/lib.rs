//! Builds `libwavetap_gfx12.so`.

wavetap_plugin::export!(family::Gfx12);
