//! Tests of the host from outside.

mod agents;
mod catalogue;
mod planner;
