//! Tests of the program from outside.

mod common;
mod counters;
mod damage;
mod decode;
mod demo;
mod diff;
mod endings;
mod html;
mod launches;
mod limits;
mod manuals;
mod names;
mod packets;
mod record;
mod released;
mod replacing;
mod report;
mod runs;
mod source;
mod verdicts;
