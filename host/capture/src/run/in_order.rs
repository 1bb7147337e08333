//! Puts a file's rows in the order of their dispatch ids, holding no more of them than its disorder demands.

use std::collections::BTreeMap;

/// The furthest that a row's dispatch id lies below that of an earlier row.
///
/// Rows are written as dispatches end, so this is small unless someone has sorted the file by another column.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Disorder {
    highest: u64,
    lag: u64,
}

impl Disorder {
    /// The disorder of a file that could not be looked through.
    pub(super) const UNKNOWN: Self = Self {
        highest: 0,
        lag: u64::MAX,
    };

    pub(super) fn note(&mut self, id: u64) {
        self.highest = self.highest.max(id);
        self.lag = self.lag.max(self.highest - id);
    }
}

/// Tells the few rows that come far too late, such as that of a kernel which ran beside thousands of others.
///
/// They are read ahead and held, so that the many rows between need not be.
#[derive(Debug, Default)]
pub(super) struct Stragglers {
    highest: u64,
}

impl Stragglers {
    const MIN_LAG: u64 = 4096;

    /// Whether the file's next row, which has the dispatch id `id`, is one.
    pub(super) fn is_next(&mut self, id: u64) -> bool {
        self.highest = self.highest.max(id);
        self.highest - id >= Self::MIN_LAG
    }
}

/// Each dispatch id with its rows, lowest first. An error takes the place of the rows that were still held.
pub(super) struct InOrder<T, I> {
    rows: std::iter::Fuse<I>,
    lag: u64,
    held: BTreeMap<u64, Vec<T>>,
}

impl<T, I: Iterator> InOrder<T, I> {
    pub(super) fn new(rows: I, disorder: Disorder) -> Self {
        Self {
            rows: rows.fuse(),
            lag: disorder.lag,
            held: BTreeMap::new(),
        }
    }

    /// Whether no more rows can follow for the lowest id that is held.
    fn lowest_is_complete(&self) -> bool {
        match (self.held.first_key_value(), self.held.last_key_value()) {
            (Some((lowest, _)), Some((highest, _))) => highest - lowest > self.lag,
            _ => false,
        }
    }
}

impl<T, E, I: Iterator<Item = Result<(u64, T), E>>> Iterator for InOrder<T, I> {
    type Item = Result<(u64, Vec<T>), E>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.lowest_is_complete() {
            match self.rows.next() {
                Some(Ok((id, row))) => self.held.entry(id).or_default().push(row),
                Some(Err(error)) => {
                    self.held.clear();
                    return Some(Err(error));
                }
                None => break,
            }
        }
        self.held.pop_first().map(Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_order(ids: &[u64]) -> InOrder<usize, impl Iterator<Item = Result<(u64, usize), ()>>> {
        let mut disorder = Disorder::default();
        for id in ids {
            disorder.note(*id);
        }
        InOrder::new(ids.iter().copied().zip(0..).map(Ok), disorder)
    }

    #[test]
    fn rows_far_apart_come_together() {
        let groups: Vec<_> = in_order(&[2, 1, 9, 5, 1, 10]).flatten().collect();
        let expected = [
            (1, vec![1, 4]),
            (2, vec![0]),
            (5, vec![3]),
            (9, vec![2]),
            (10, vec![5]),
        ];
        assert_eq!(groups, expected);
    }

    #[test]
    fn a_file_that_is_nearly_in_order_is_never_held() {
        let ids: Vec<u64> = (0..10_000).map(|id| id ^ 3).collect();
        let mut groups = in_order(&ids);
        for id in 0..10_000 {
            assert_eq!(groups.next().unwrap().unwrap().0, id);
            assert!(groups.held.len() <= 4);
        }
    }
}
