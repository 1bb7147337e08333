//! Builds `libwavetap_mi400.so`.

wavetap_plugin::export!(family::Mi400);
