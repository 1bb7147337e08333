//! Looks values up in MessagePack, the format of the metadata note, without building a tree.

use rmp::decode::{MessageLen, read_array_len, read_int, read_map_len, read_str_from_slice};

/// The bytes from the start of a value on.
#[derive(Clone, Copy)]
pub(super) struct Value<'a>(pub(super) &'a [u8]);

impl<'a> Value<'a> {
    /// The value after this one and all its children.
    fn following(self) -> Option<Self> {
        let length = MessageLen::len_of(self.0).ok()?;
        self.0.get(length..).map(Self)
    }

    /// The first child of an array or a map, and the number of children.
    fn first_child(self) -> Option<(Self, usize)> {
        let mut rest = self.0;
        if let Ok(items) = read_array_len(&mut rest) {
            return Some((Self(rest), items as usize));
        }
        let mut rest = self.0;
        let pairs = read_map_len(&mut rest).ok()?;
        Some((Self(rest), 2 * pairs as usize))
    }

    /// An array's items, or a map's keys and values in turn.
    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let (mut child, count) = self.first_child().unwrap_or((self, 0));
        // A child is skipped only when the next is asked for, since skipping reads all of it.
        (0..count).map_while(move |index| {
            if index > 0 {
                child = child.following()?;
            }
            Some(child)
        })
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        let mut keys = self.children().step_by(2);
        keys.find(|candidate| candidate.text() == Some(key))?
            .following()
    }

    pub(super) fn text(self) -> Option<&'a str> {
        let (text, _rest) = read_str_from_slice(self.0).ok()?;
        Some(text)
    }

    pub(super) fn number<T: TryFrom<u64>>(mut self) -> Option<T> {
        let number: u64 = read_int(&mut self.0).ok()?;
        number.try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_past_nested_values() {
        let document = Value(b"\x82\xa1a\x93\x81\xa1b\x01\xc3\xd9\x01b\xa1b\xcd\x01\x02");
        assert_eq!(document.get("b").and_then(Value::number), Some(258));
        assert_eq!(
            document.get("a").map(|array| array.children().count()),
            Some(3)
        );
        assert!(document.get("c").is_none());
    }

    #[test]
    fn counts_beyond_the_data_end_at_once() {
        assert!(
            Value(b"\xdf\xff\xff\xff\xff\xdd\xff\xff\xff\xff")
                .get("a")
                .is_none()
        );
    }
}
