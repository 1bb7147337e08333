//! Machine instructions, classified from their bits.
