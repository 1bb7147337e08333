//! Looks values up in MessagePack, the format of the metadata note, without building a tree.

/// The bytes from the start of a value on.
#[derive(Clone, Copy)]
pub(super) struct Value<'a>(pub(super) &'a [u8]);

enum Head<'a> {
    Number(u64),
    Text(&'a [u8]),
    /// With its number of items.
    Array(u64),
    /// With its number of pairs.
    Map(u64),
    Other,
}

impl<'a> Value<'a> {
    /// The value without its children, and what follows that.
    fn head(self) -> Option<(Head<'a>, Self)> {
        let (&tag, mut rest) = self.0.split_first()?;
        let mut take = |count: u64| rest.split_off(..usize::try_from(count).ok()?);
        let big_endian = |bytes: &[u8]| {
            bytes
                .iter()
                .fold(0, |sum, byte| sum << 8 | u64::from(*byte))
        };
        let head = match tag {
            0x00..=0x7f => Head::Number(tag.into()),
            0x80..=0x8f => Head::Map((tag & 0xf).into()),
            0x90..=0x9f => Head::Array((tag & 0xf).into()),
            0xa0..=0xbf => Head::Text(take((tag & 0x1f).into())?),
            0xc4..=0xc6 => take(1 << (tag - 0xc4))
                .map(big_endian)
                .and_then(take)
                .map(|_| Head::Other)?,
            0xca | 0xcb => take(4 << (tag - 0xca)).map(|_| Head::Other)?,
            0xcc..=0xcf => Head::Number(big_endian(take(1 << (tag - 0xcc))?)),
            0xd0..=0xd3 => take(1 << (tag - 0xd0)).map(|_| Head::Other)?,
            0xd9..=0xdb => Head::Text(take(1 << (tag - 0xd9)).map(big_endian).and_then(take)?),
            0xdc | 0xdd => Head::Array(big_endian(take(2 << (tag - 0xdc))?)),
            0xde | 0xdf => Head::Map(big_endian(take(2 << (tag - 0xde))?)),
            0xc0 | 0xc2 | 0xc3 | 0xe0.. => Head::Other,
            // Extension types, which no compiler writes here.
            _ => return None,
        };
        Some((head, Self(rest)))
    }

    /// The value after this one and all its children.
    fn following(mut self) -> Option<Self> {
        let mut pending = 1u64;
        while pending > 0 {
            let (head, rest) = self.head()?;
            (self, pending) = (rest, (pending - 1).saturating_add(head.children()));
        }
        Some(self)
    }

    /// An array's items, or a map's keys and values in turn.
    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let (count, first) = self
            .head()
            .map_or((0, self), |(head, rest)| (head.children(), rest));
        (0..count).scan(first, |child, index| {
            *child = if index == 0 {
                *child
            } else {
                child.following()?
            };
            Some(*child)
        })
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        self.children()
            .step_by(2)
            .find(|candidate| candidate.text() == Some(key))?
            .following()
    }

    pub(super) fn text(self) -> Option<&'a str> {
        if let (Head::Text(bytes), _) = self.head()? {
            str::from_utf8(bytes).ok()
        } else {
            None
        }
    }

    pub(super) fn number<T: TryFrom<u64>>(self) -> Option<T> {
        if let (Head::Number(number), _) = self.head()? {
            number.try_into().ok()
        } else {
            None
        }
    }
}

impl Head<'_> {
    fn children(&self) -> u64 {
        match self {
            Self::Array(items) => *items,
            Self::Map(pairs) => 2 * pairs,
            _ => 0,
        }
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
