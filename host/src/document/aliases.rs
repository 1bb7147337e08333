//! YAML's aliases let a short file stand for a huge tree, so its size is measured before it is built.

use serde::de::{DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess};
use serde::de::{VariantAccess, Visitor};
use std::cell::Cell;
use std::fmt;

const MAX_BYTES: usize = 16 << 20;
/// What each value counts for besides its text.
const VALUE_BYTES: usize = 32;

pub(super) fn check(text: &str) -> Result<(), serde_norway::Error> {
    if text.contains('&') && text.contains('*') {
        Room(&Cell::new(MAX_BYTES)).deserialize(serde_norway::Deserializer::from_str(text))?;
    }
    Ok(())
}

/// Visits every value, and keeps only the count of the bytes that are left.
#[derive(Clone, Copy)]
struct Room<'a>(&'a Cell<usize>);

impl Room<'_> {
    fn take<E: Error>(self, bytes: usize) -> Result<(), E> {
        let full = || {
            E::custom(format!(
                "its aliases stand for more than the limit of {} MiB",
                MAX_BYTES >> 20
            ))
        };
        self.0
            .get()
            .checked_sub(bytes)
            .map(|left| self.0.set(left))
            .ok_or_else(full)
    }
}

impl<'de> DeserializeSeed<'de> for Room<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        self.take(VALUE_BYTES)?;
        value.deserialize_any(self)
    }
}

macro_rules! small_values {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Room<'_> {
    type Value = ();

    small_values!(
        visit_none(),
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64)
    );

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML value")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.take(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}
