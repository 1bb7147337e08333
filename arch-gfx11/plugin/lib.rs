//! Builds `libwavetap_gfx11.so`.

wavetap_plugin::export!(family::Gfx11);
