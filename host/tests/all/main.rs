//! Tests of the host from outside.

mod agents;
mod catalogue;
#[cfg(all(
    feature = "gfx9",
    feature = "mi300",
    feature = "gfx11",
    feature = "gfx12",
    feature = "mi400"
))]
mod packets;
mod planner;
