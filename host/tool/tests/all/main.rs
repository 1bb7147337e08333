//! The packets around a dispatch and the files that come of them, on the simulator. It needs no runtime.

mod automatic;
mod dispatches;
mod rig;
mod signals;
mod spans;
mod timing;
