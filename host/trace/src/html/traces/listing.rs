//! The annotated listing, as the page holds it: each source line once, and if it is long only the costliest rows.

use crate::html::document::embedded_size;
use crate::report::{self, Cause};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use wavetap_core::sqtt::Pc;
use wavetap_host::text::clipped;

const LONGEST_NAME: usize = 1000;
/// The most bytes that a row takes besides its strings.
const NUMBERS_BYTES: usize = 120;

#[derive(Debug, Default, Serialize)]
pub(super) struct Listing {
    rows: Vec<Row>,
    /// `path:line`, and its text.
    sources: Vec<(String, Option<String>)>,
    /// The row at which each function starts.
    functions: Vec<(usize, String)>,
    /// The rows before which some were left out, and how many.
    gaps: Vec<(usize, usize)>,
    #[serde(skip)]
    places: HashMap<Pc, usize>,
}

/// Code object, address, text, source, loop depth, executions, busy, exposed and waited cycles, cause, a branch's
/// target, and the median, 90th percentile and first trip of its delay.
#[derive(Debug, Serialize)]
struct Row(
    u64,
    u64,
    String,
    Option<usize>,
    u32,
    u64,
    u64,
    u64,
    u64,
    Option<Cause>,
    Option<u64>,
    Option<(f64, f64, Option<f64>)>,
);

/// The text of each source line.
type Texts = HashMap<String, String>;

impl Listing {
    /// Takes about `bytes` at most.
    pub(super) fn new(mut rows: Vec<report::Row>, bytes: usize) -> Self {
        let texts: Texts = rows
            .iter_mut()
            .filter_map(|row| row.cost.site.source.clone().zip(row.source_text.take()))
            .collect();
        let mut listing = Self::default();
        let mut numbers = HashMap::new();
        let mut function = None;
        for (fits, row) in fitting(&rows, &texts, bytes).into_iter().zip(rows) {
            function = row.function.or(function);
            if !fits {
                listing.skip();
                continue;
            }
            let index = listing.rows.len();
            let cost = &row.cost;
            let site = &row.cost.site;
            listing.functions.extend(
                function
                    .take()
                    .map(|name| (index, clipped(&name, LONGEST_NAME))),
            );
            let source = site.source.as_ref().map(|source| {
                *numbers.entry(source.clone()).or_insert_with(|| {
                    listing
                        .sources
                        .push((source.clone(), texts.get(source).cloned()));
                    listing.sources.len() - 1
                })
            });
            listing
                .places
                .insert(Pc::new(site.code_object, site.address), index);
            let busy = cost.busy_cycles;
            let exposed = cost.exposed_cycles;
            let waited = cost.waited_cycles;
            let object = site.code_object;
            let text = site.text.clone();
            let runs = cost.executions;
            listing.rows.push(Row(
                object,
                site.address,
                text,
                source,
                row.depth,
                runs,
                busy,
                exposed,
                waited,
                cost.cause,
                site.target,
                cost.delay.map(|it| (it.median, it.p90, it.first_trip)),
            ));
        }
        listing
    }

    fn skip(&mut self) {
        match self.gaps.last_mut() {
            Some((before, count)) if *before == self.rows.len() => *count += 1,
            _ => self.gaps.push((self.rows.len(), 1)),
        }
    }

    pub(super) fn row_at(&self, at: Pc) -> Option<usize> {
        self.places.get(&at).copied()
    }
}

/// For each row, whether it is among the costliest that fit `bytes`.
fn fitting(rows: &[report::Row], texts: &Texts, mut bytes: usize) -> Vec<bool> {
    let functions: Vec<_> = rows
        .iter()
        .scan(None, |function, row| {
            *function = row.function.as_ref().or(*function);
            Some(*function)
        })
        .collect();
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.sort_by_key(|index| {
        Reverse(
            rows[*index]
                .cost
                .exposed_cycles
                .saturating_add(rows[*index].cost.busy_cycles),
        )
    });
    let mut fits = vec![false; rows.len()];
    let mut paid = HashSet::new();
    for index in order {
        let site = &rows[index].cost.site;
        let source = site.source.as_ref().filter(|source| paid.insert(*source));
        let function = functions[index]
            .filter(|name| paid.insert(*name))
            .map(|name| clipped(name, LONGEST_NAME));
        let strings = (
            &site.text,
            source,
            source.and_then(|source| texts.get(source)),
            function,
        );
        let Some(left) = bytes.checked_sub(NUMBERS_BYTES + embedded_size(&strings)) else {
            break;
        };
        bytes = left;
        fits[index] = true;
    }
    fits
}
