//! The ways through the program that waves have taken, laid out flat.
//!
//! Following a link waits for the load of the one before. Along a path, a whole run of basic blocks is matched by
//! comparing categories, and its lines are copied. Each edge is on one path at most, so they grow with the program.

use super::program::{Edge, LineId};
use crate::sqtt::{Category, Executed};
use alloc::vec::Vec;

/// No category has this number.
const BETWEEN: u16 = u16::MAX;

/// Where an edge is on its path.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Place {
    step: u32,
    /// The first of the adjusted steps from there on.
    adjusted: u32,
}

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Paths {
    /// For each step, what the first wave to take it executed there. [`BETWEEN`] parts the paths.
    categories: Vec<u16>,
    lines: Vec<LineId>,
    /// The steps whose instructions have their times adjusted.
    adjusted: Vec<u32>,
    /// The edge that would continue the last path.
    end: Option<Edge>,
}

impl Paths {
    /// Adds the step along `edge` to `line`, where an instruction of `category` was a hit.
    pub(super) fn add(
        &mut self,
        edge: Edge,
        line: LineId,
        category: Category,
        is_adjusted: bool,
    ) -> Option<Place> {
        if self.end != Some(edge) {
            self.categories.push(BETWEEN);
            self.lines.push(LineId::NONE);
        }
        let place = Place {
            step: u32::try_from(self.lines.len()).ok()?,
            adjusted: self.adjusted.len() as u32,
        };
        self.categories.push(category.0.into());
        self.lines.push(line);
        debug_assert_eq!(self.categories.len(), self.lines.len());
        if is_adjusted {
            self.adjusted.push(place.step);
        }
        self.end = Some(Edge::after(line, category));
        Some(place)
    }

    /// The lines of as many of `instructions` as keep to the path from `place` on.
    #[inline]
    pub(super) fn retrace(&self, place: Place, instructions: &[Executed]) -> &[LineId] {
        let first = place.step as usize;
        let steps = instructions.iter().zip(&self.categories[first..]);
        let count = steps
            .take_while(|(one, known)| u16::from(one.category().0) == **known)
            .count();
        &self.lines[first..][..count]
    }

    /// Which of the `count` steps from `place` on are adjusted.
    #[inline]
    pub(super) fn adjusted(&self, place: Place, count: usize) -> impl Iterator<Item = usize> {
        let steps = self.adjusted[place.adjusted as usize..]
            .iter()
            .map(move |step| (step - place.step) as usize);
        steps.take_while(move |step| *step < count)
    }
}
