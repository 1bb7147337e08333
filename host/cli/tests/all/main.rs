//! Tests of the program from outside.

mod common;
mod counters;
mod decode;
mod demo;
mod endings;
mod html;
mod launches;
mod limits;
mod manuals;
mod names;
mod packets;
mod record;
mod released;
mod report;
mod runs;
