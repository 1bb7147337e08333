//! Counters.
#![allow(dead_code)]
mod expression;
