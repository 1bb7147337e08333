//! The exported functions, called as C calls them, on traces written here.

#![allow(unsafe_code)]

mod caller;
mod chunks;
mod parse;
