//! The tokens that give a record and change nothing.

use super::{Builder, Output};
use crate::sqtt::scan::{Scanned, field};
use crate::sqtt::token::Kind;
use crate::sqtt::{Dialect, Event, EventKind, Location, Origin, ShaderData, Sink};

impl<D: Dialect> Builder<D> {
    pub(super) fn event(token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        // Hardware: the ids are those of `EVENT_WRITE`. AMD quirk: only these become records.
        let kind = match field!(token.raw, EVENT.ID) {
            0x07 => EventKind::CS_PARTIAL_FLUSH,
            0x04 | 0x06 | 0x14 | 0x16 => EventKind::CACHE_FLUSH,
            0x28 => EventKind::BOTTOM_OF_PIPE,
            0x36 => EventKind::TRACE_FLUSH,
            _ => return,
        };
        let flags = Event::PER_PIPE
            | (field!(token.raw, EVENT.BOTTOM_OF_PIPE) as u8 * Event::BOTTOM_OF_PIPE);
        out.pipe_event(
            Event {
                time: token.time,
                kind,
                flags,
                ..Event::default()
            },
            origin!(token.raw, EVENT),
            sink,
        );
    }

    pub(super) fn shader_data(token: &Scanned, out: &mut Output, sink: &mut dyn Sink) {
        let raw = token.raw;
        // AMD quirk: gfx11's exec form of this token gives no record.
        if Self::DESIGN.drops_exec_data && field!(raw, SHADER_DATA.EXEC_FORM) != 0 {
            return;
        }
        let value;
        let source;
        let mut flags = 0;
        if token.kind() == Kind::SHADER_DATA {
            value = field!(raw, SHADER_DATA.DATA);
            source = field!(raw, SHADER_DATA.SOURCE);
        } else {
            value = field!(raw, SHADER_DATA_SHORT.DATA);
            source = field!(raw, SHADER_DATA_SHORT.SOURCE);
            flags |= ShaderData::IMMEDIATE;
        }
        if source != 0 {
            flags |= ShaderData::PRIVILEGED;
        }
        let location = location!(raw, SHADER_DATA);
        out.shader_data(
            ShaderData {
                time: token.time,
                value: value as u32,
                location,
                flags,
            },
            sink,
        );
    }
}
