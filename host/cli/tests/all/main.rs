//! Tests of the program from outside.

mod counters;
mod demo;
mod packets;
