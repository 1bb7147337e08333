//! A track for each wave slot that has markers, with a slice for each scope.

use super::proto::{Kind, Table, Value};
use super::{Canvas, rank};
use crate::code::demangle;
use crate::markers::{Action, Markers};
use std::collections::HashMap;

pub(super) fn draw(canvas: &mut Canvas<'_, '_>, markers: &Markers) {
    let out = &mut *canvas.out;
    let group = out.track(Some(canvas.group), rank::MARKERS, "Markers");
    let [cycle_name, data_name] = ["cycle", "data"].map(|it| out.intern(Table::ArgumentName, it));
    let names = markers.markers.iter().map(|it| demangle(&it.row.name));
    let labels = Vec::from_iter(names.map(|name| out.label("marker", &name)));

    let mut slots = HashMap::new();
    for wave in &markers.waves {
        let at = wave.location;
        let (track, reached) = slots.entry(at).or_insert_with(|| {
            let rank = u32::from_be_bytes([0, at.cu, at.simd, at.slot]);
            let name = format!("Markers of CU {} SIMD {} slot {}", at.cu, at.simd, at.slot);
            (out.track(Some(group), rank, &name), 0)
        });
        for &(cycle, action) in &wave.actions {
            // Slices must nest, even where a late word puts a wave's end after the next one's start.
            *reached = cycle.max(*reached);
            let time = canvas.clock.at(*reached);
            let (kind, marker, data) = match action {
                Action::Enter(marker) => (Kind::Begin, marker, None),
                Action::Point(marker, data) => (Kind::Instant, marker, data),
                Action::Exit | Action::Cut => {
                    out.end(*track, time);
                    continue;
                }
            };
            let mut arguments = vec![(cycle_name, Value::Number(cycle))];
            arguments.extend(data.map(|word| (data_name, Value::Number(word.into()))));
            out.mark(*track, time, kind, labels[marker as usize], &arguments);
        }
    }
}
