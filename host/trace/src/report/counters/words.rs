//! Amounts of bytes and operations, as the findings and the text give them.

use crate::text::number;

fn scaled(value: f64, step: f64, prefixes: &[&str], unit: &str) -> String {
    let mut value = value;
    let mut prefix = 0;
    while value >= step && prefix + 1 < prefixes.len() {
        value /= step;
        prefix += 1;
    }
    format!("{} {}{unit}", number(value), prefixes[prefix])
}

/// A size, such as `8 MiB`.
pub(crate) fn bytes(value: f64) -> String {
    scaled(value, 1024.0, &["", "Ki", "Mi", "Gi"], "B")
}

/// A rate of `unit`, such as `1.41 TB/s`.
pub(crate) fn rate(per_second: f64, unit: &str) -> String {
    scaled(per_second, 1000.0, &["", "k", "M", "G", "T", "P"], unit) + "/s"
}

/// The unit in which operations on a type are given.
pub(crate) fn operation_unit(number_type: &str) -> &'static str {
    if number_type.starts_with('i') {
        "OP"
    } else {
        "FLOP"
    }
}
