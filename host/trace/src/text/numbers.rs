//! Numbers and small charts, as people read them.

pub use wavetap_host::text::grouped;

/// A measured number: whole with its thousands set apart, or below 100 with three significant digits at most.
pub fn number(value: f64) -> String {
    match value.abs() {
        size @ 100.0.. => {
            let sign = if value < 0.0 { "-" } else { "" };
            format!("{sign}{}", grouped(size.round() as u64))
        }
        0.0 => "0".to_owned(),
        size @ 0.001.. => {
            let decimals = (2.0 - size.log10().floor()) as usize;
            format!("{value:.decimals$}")
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned()
        }
        _ => format!("{value:.2e}"),
    }
}

/// An amount of `unit` with the decimal prefix that leaves it three digits, such as `8.25 TB/s`.
pub(crate) fn scaled(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];
    let mut value = value;
    let mut steps = 0;
    while value >= 999.5 && steps + 1 < PREFIXES.len() {
        value /= 1000.0;
        steps += 1;
    }
    format!("{} {}{unit}", number(value), PREFIXES[steps])
}

/// A count of cycles, to the nearest one.
pub(crate) fn whole(value: f64) -> String {
    number(value.round())
}

/// A percentage with one decimal.
pub fn percent(value: f64) -> String {
    format!("{value:.1}%")
}

/// `count` with the word for one or for many.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

/// A bar that is `full` cells long at 100%.
pub(crate) fn bar(percent: f64, full: usize) -> String {
    let eighths = (percent.clamp(0.0, 100.0) * full as f64 * 0.08).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// A column for each value, as high as the line at `most`.
pub(crate) fn sparkline(values: &[f64], most: f64) -> String {
    let column = |value: &f64| {
        [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((8.0 * value / most).ceil() as usize).min(8)]
    };
    values.iter().map(column).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_matter() {
        let shown = [1234567.8, -250.0, 99.96, 31.0, 10.0, 2.5, 0.04321, 0.00001].map(number);
        assert_eq!(
            shown,
            [
                "1,234,568",
                "-250",
                "100",
                "31",
                "10",
                "2.5",
                "0.0432",
                "1.00e-5"
            ]
        );
    }
}
