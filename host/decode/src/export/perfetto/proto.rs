//! The few messages of Perfetto's protobuf format that a timeline needs.

use std::collections::HashMap;
use std::io::{self, Write};

/// Field numbers, from `protos/perfetto/trace`.
mod field {
    pub(super) const TRACE_PACKET: u32 = 1;

    pub(super) const PACKET_TIMESTAMP: u32 = 8;
    pub(super) const PACKET_SEQUENCE: u32 = 10;
    pub(super) const PACKET_EVENT: u32 = 11;
    pub(super) const PACKET_INTERNED: u32 = 12;
    pub(super) const PACKET_FLAGS: u32 = 13;
    pub(super) const PACKET_TRACK: u32 = 60;

    pub(super) const TRACK_UUID: u32 = 1;
    pub(super) const TRACK_NAME: u32 = 2;
    pub(super) const TRACK_PARENT: u32 = 5;
    pub(super) const TRACK_COUNTER: u32 = 8;
    pub(super) const TRACK_CHILD_ORDERING: u32 = 11;
    pub(super) const TRACK_RANK: u32 = 12;

    pub(super) const EVENT_CATEGORY: u32 = 3;
    pub(super) const EVENT_ARGUMENT: u32 = 4;
    pub(super) const EVENT_TYPE: u32 = 9;
    pub(super) const EVENT_NAME: u32 = 10;
    pub(super) const EVENT_TRACK: u32 = 11;
    pub(super) const EVENT_COUNT: u32 = 30;

    pub(super) const ARGUMENT_NAME: u32 = 1;
    pub(super) const ARGUMENT_NUMBER: u32 = 4;
    pub(super) const ARGUMENT_ADDRESS: u32 = 7;
    pub(super) const ARGUMENT_TEXT: u32 = 17;

    pub(super) const INTERNED_ID: u32 = 1;
    pub(super) const INTERNED_TEXT: u32 = 2;
}

const STATE_CLEARED: u64 = 1;
const EXPLICIT_ORDER: u64 = 3;

/// The tables of strings that are written once and then referred to, each with its field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Table {
    Category = 1,
    EventName = 2,
    ArgumentName = 3,
    ArgumentText = 29,
}

/// A string in one of the tables.
#[derive(Clone, Copy)]
pub(super) struct Interned(u64);

#[derive(Clone, Copy)]
pub(super) struct Track(u64);

#[derive(Clone, Copy)]
pub(super) enum Value {
    Number(i64),
    Address(u64),
    Text(Interned),
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Begin = 1,
    End = 2,
    Instant = 3,
    Count = 4,
}

/// What a slice or an instant is called.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub(super) category: Interned,
    pub(super) name: Interned,
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn number(&mut self, field: u32, value: u64) {
        self.varint(u64::from(field) << 3);
        self.varint(value);
    }

    fn text(&mut self, field: u32, text: &str) {
        self.nested(field, |inner| inner.0.extend(text.as_bytes()));
    }

    fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        const WITH_LENGTH: u64 = 2;
        self.varint(u64::from(field) << 3 | WITH_LENGTH);
        // One byte is nearly always enough for the length.
        self.0.push(0);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            short @ ..0x80 => self.0[start - 1] = short as u8,
            long => {
                let mut length = Self::default();
                length.varint(long as u64);
                self.0.splice(start - 1..start, length.0);
            }
        }
    }
}

/// A trace being written, as one sequence of packets.
pub(super) struct Writer<'a> {
    out: &'a mut dyn Write,
    pending: Message,
    interned: HashMap<Table, HashMap<String, Interned>>,
    tracks: u64,
    failure: Option<io::Error>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        let mut writer = Self {
            out,
            pending: Message::default(),
            interned: HashMap::new(),
            tracks: 0,
            failure: None,
        };
        writer.packet(|packet| packet.number(field::PACKET_FLAGS, STATE_CLEARED));
        writer
    }

    fn packet(&mut self, fill: impl FnOnce(&mut Message)) {
        self.pending.nested(field::TRACE_PACKET, |packet| {
            packet.number(field::PACKET_SEQUENCE, 1);
            fill(packet);
        });
        if self.pending.0.len() >= 1 << 16 {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.out.write_all(&self.pending.0).err();
        }
        self.pending.0.clear();
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.flush();
        self.failure.map_or(Ok(()), Err)
    }

    pub(super) fn intern(&mut self, table: Table, text: &str) -> Interned {
        let known = self.interned.entry(table).or_default();
        if let Some(id) = known.get(text) {
            return *id;
        }
        let id = Interned(known.len() as u64 + 1);
        known.insert(text.to_owned(), id);
        self.packet(|packet| {
            packet.nested(field::PACKET_INTERNED, |tables| {
                tables.nested(table as u32, |entry| {
                    entry.number(field::INTERNED_ID, id.0);
                    entry.text(field::INTERNED_TEXT, text);
                });
            });
        });
        id
    }

    pub(super) fn label(&mut self, category: &str, name: &str) -> Label {
        Label {
            category: self.intern(Table::Category, category),
            name: self.intern(Table::EventName, name),
        }
    }

    /// A track for slices, instants or other tracks. Those under one parent are shown in order of `rank`.
    pub(super) fn track(&mut self, parent: Option<Track>, rank: u32, name: &str) -> Track {
        self.describe(parent, rank, name, |track| {
            track.number(field::TRACK_CHILD_ORDERING, EXPLICIT_ORDER)
        })
    }

    pub(super) fn counter_track(&mut self, parent: Track, rank: u32, name: &str) -> Track {
        self.describe(Some(parent), rank, name, |track| {
            track.nested(field::TRACK_COUNTER, |_| {})
        })
    }

    fn describe(
        &mut self,
        parent: Option<Track>,
        rank: u32,
        name: &str,
        more: impl FnOnce(&mut Message),
    ) -> Track {
        self.tracks += 1;
        let uuid = self.tracks;
        self.packet(|packet| {
            packet.nested(field::PACKET_TRACK, |track| {
                track.number(field::TRACK_UUID, uuid);
                track.text(field::TRACK_NAME, name);
                parent.inspect(|parent| track.number(field::TRACK_PARENT, parent.0));
                track.number(field::TRACK_RANK, rank.min(i32::MAX as u32).into());
                more(track);
            });
        });
        Track(uuid)
    }

    fn event(&mut self, track: Track, time: u64, kind: Kind, more: impl FnOnce(&mut Message)) {
        self.packet(|packet| {
            packet.number(field::PACKET_TIMESTAMP, time);
            packet.nested(field::PACKET_EVENT, |event| {
                event.number(field::EVENT_TYPE, kind as u64);
                event.number(field::EVENT_TRACK, track.0);
                more(event);
            });
        });
    }

    /// Begins a slice, or marks an instant.
    pub(super) fn mark(
        &mut self,
        track: Track,
        time: u64,
        kind: Kind,
        label: Label,
        arguments: &[(Interned, Value)],
    ) {
        self.event(track, time, kind, |event| {
            event.number(field::EVENT_CATEGORY, label.category.0);
            event.number(field::EVENT_NAME, label.name.0);
            for (name, value) in arguments {
                event.nested(field::EVENT_ARGUMENT, |argument| {
                    argument.number(field::ARGUMENT_NAME, name.0);
                    match *value {
                        Value::Number(number) => {
                            argument.number(field::ARGUMENT_NUMBER, number as u64)
                        }
                        Value::Address(address) => {
                            argument.number(field::ARGUMENT_ADDRESS, address)
                        }
                        Value::Text(text) => argument.number(field::ARGUMENT_TEXT, text.0),
                    }
                });
            }
        });
    }

    /// Ends the latest slice that is open on `track`.
    pub(super) fn end(&mut self, track: Track, time: u64) {
        self.event(track, time, Kind::End, |_| {});
    }

    pub(super) fn count(&mut self, track: Track, time: u64, count: i64) {
        self.event(track, time, Kind::Count, |event| {
            event.number(field::EVENT_COUNT, count as u64)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_gets_a_longer_length() {
        let mut message = Message::default();
        message.nested(1, |inner| inner.text(2, &"x".repeat(300)));
        message.number(60, 150);
        assert_eq!(message.0[..7], [0x0a, 0xaf, 0x02, 0x12, 0xac, 0x02, b'x']);
        assert_eq!(message.0[305..], [b'x', 0xe0, 0x03, 0x96, 0x01]);
    }
}
