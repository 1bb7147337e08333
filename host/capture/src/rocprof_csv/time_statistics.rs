//! `*_kernel_stats.csv`, `*_marker_api_stats.csv` and `*_domain_stats.csv`: times summed up by name.

use super::sheet::{header, push_scientific, push_text};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

/// The durations of one name.
#[derive(Clone, Copy, Debug)]
struct Durations {
    calls: u64,
    total: u128,
    /// rocprofv3 keeps this in 64 bits, which overflow after about 4.3 seconds.
    squares: u128,
    min: u64,
    max: u64,
}

impl Durations {
    fn of(nanoseconds: u64) -> Self {
        Self {
            calls: 1,
            total: nanoseconds.into(),
            squares: u128::from(nanoseconds).pow(2),
            min: nanoseconds,
            max: nanoseconds,
        }
    }

    fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.total += other.total;
        self.squares = self.squares.saturating_add(other.squares);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// The standard deviation of a sample, which is 0 for one call.
    fn deviation(&self) -> f64 {
        if self.calls < 2 {
            return 0.0;
        }
        let calls = u128::from(self.calls);
        let scatter = self
            .squares
            .saturating_mul(calls)
            .saturating_sub(self.total.saturating_pow(2));
        (scatter as f64 / (calls * (calls - 1)) as f64).sqrt()
    }
}

/// One table of statistics.
#[derive(Clone, Debug, Default)]
pub struct TimeStatistics(BTreeMap<String, Durations>);

impl TimeStatistics {
    /// Sums up a trace file that wavetap wrote, by the text in its column `name_column`.
    pub fn of_trace(path: &Path, name_column: &str) -> csv::Result<Self> {
        let mut reader = csv::Reader::from_path(path)?;
        let columns = reader.headers()?.clone();
        let place = |name: &str| {
            let missing = || std::io::Error::other(format!("it has no column {name}"));
            columns
                .iter()
                .position(|column| column == name)
                .ok_or_else(missing)
        };
        let name = place(name_column)?;
        let start = place("Start_Timestamp")?;
        let end = place("End_Timestamp")?;
        let mut statistics = Self::default();
        let mut row = csv::StringRecord::new();
        while reader.read_record(&mut row)? {
            let time = |column: usize| row[column].parse::<u64>().map_err(std::io::Error::other);
            let nanoseconds = time(end)?.saturating_sub(time(start)?);
            statistics.add(&row[name], &Durations::of(nanoseconds));
        }
        Ok(statistics)
    }

    fn add(&mut self, name: &str, durations: &Durations) {
        match self.0.get_mut(name) {
            Some(known) => known.add(durations),
            None => {
                self.0.insert(name.to_owned(), *durations);
            }
        }
    }

    /// Adds every duration of `other` under the one name `domain`.
    pub fn add_domain(&mut self, domain: &str, other: &Self) {
        for durations in other.0.values() {
            self.add(domain, durations);
        }
    }

    /// Whether it has no row. rocprofv3 writes no such file.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text of its file, with the largest total first.
    pub fn to_csv(&self) -> String {
        let mut rows = Vec::from_iter(&self.0);
        rows.sort_by_key(|(_, durations)| Reverse(durations.total));
        let whole: u128 = rows.iter().map(|(_, durations)| durations.total).sum();
        let mut text = header([
            "Name",
            "Calls",
            "TotalDurationNs",
            "AverageNs",
            "Percentage",
            "MinNs",
            "MaxNs",
            "StdDev",
        ]);
        for (name, durations) in rows {
            push_text(&mut text, name);
            let _ = write!(text, ",{},{},", durations.calls, durations.total);
            push_nanoseconds(&mut text, durations.total as f64 / durations.calls as f64);
            text.push(',');
            push_percentage(
                &mut text,
                100.0 * durations.total as f64 / whole.max(1) as f64,
            );
            let _ = write!(text, ",{},{},", durations.min, durations.max);
            push_nanoseconds(&mut text, durations.deviation());
            text.push('\n');
        }
        text
    }
}

fn push_nanoseconds(row: &mut String, value: f64) {
    if value > 0.01 {
        let _ = write!(row, "{value:.6}");
    } else {
        push_scientific(row, value, 8);
    }
}

fn push_percentage(row: &mut String, value: f64) {
    if value >= 1.0 {
        let _ = write!(row, "{value:.2}");
    } else if value > 0.01 {
        let _ = write!(row, "{value:.4}");
    } else {
        push_scientific(row, value, 3);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statistics(durations: &[(&str, u64)]) -> TimeStatistics {
        let mut text = "\"Name\",\"Start_Timestamp\",\"End_Timestamp\"\n".to_owned();
        for (name, nanoseconds) in durations {
            text += &format!("\"{name}\",1000,{}\n", 1000 + nanoseconds);
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        TimeStatistics::of_trace(file.path(), "Name").unwrap()
    }

    #[test]
    fn rows_fall_by_total_and_small_numbers_change_their_form() {
        let table = statistics(&[
            ("tiny", 50),
            ("a,b", 400_000),
            ("small", 5_000),
            ("a,b", 594_950),
        ]);
        assert_eq!(
            Vec::from_iter(table.to_csv().lines().skip(1)),
            [
                r#""a,b",2,994950,497475.000000,99.50,400000,594950,137850.466992"#,
                r#""small",1,5000,5000.000000,0.5000,5000,5000,0.00000000e+00"#,
                r#""tiny",1,50,50.000000,5.000e-03,50,50,0.00000000e+00"#,
            ]
        );
    }

    #[test]
    fn kernels_of_many_seconds_keep_their_deviation() {
        let mut domains = TimeStatistics::default();
        let kernels = statistics(&[
            ("a", 9_000_000_000),
            ("b", 10_000_000_000),
            ("c", 11_000_000_000),
        ]);
        domains.add_domain("KERNEL_DISPATCH", &kernels);
        assert!(
            domains
                .to_csv()
                .ends_with(",100.00,9000000000,11000000000,1000000000.000000\n")
        );
    }
}
