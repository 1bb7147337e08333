//! Tests of the program from outside.

mod common;
mod counters;
mod decode;
mod demo;
mod html;
mod manuals;
mod packets;
mod record;
mod report;
