//! Builds `libwavetap_mi300.so`.

wavetap_plugin::export!(family::Mi300);
