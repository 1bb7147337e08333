//! The name of a GPU target.

use bytemuck::{Pod, Zeroable};
use core::{fmt, str::FromStr};

/// A GPU target as LLVM and the kernel driver name it, such as `gfx90a` or `gfx1201`.
///
/// ```
/// use wavetap_core::Gfx;
///
/// assert_eq!("gfx90a:xnack-".parse(), Ok(Gfx::new(9, 0, 10)));
/// assert_eq!(Gfx::new(12, 0, 1).to_string(), "gfx1201");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Gfx {
    /// The generation: 9 to 12.
    pub major: u8,
    /// The last digit but one of the name.
    pub minor: u8,
    /// The last digit of the name.
    pub step: u8,
}

impl Gfx {
    /// The target `gfx<major><minor><step>`.
    pub const fn new(major: u8, minor: u8, step: u8) -> Self {
        Self { major, minor, step }
    }
}

impl fmt::Display for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gfx{}{:x}{:x}", self.major, self.minor, self.step)
    }
}

impl fmt::Debug for Gfx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The text is not the name of a GPU target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a GPU target such as gfx90a, gfx942 or gfx1201")]
pub struct ParseGfxError;

impl FromStr for Gfx {
    type Err = ParseGfxError;

    /// Accepts any letter case, and drops feature suffixes such as `:sramecc+`.
    fn from_str(text: &str) -> Result<Self, ParseGfxError> {
        let name = text.split(':').next().unwrap_or(text).trim();
        let (prefix, digits) = name.split_at_checked(3).ok_or(ParseGfxError)?;
        let well_formed =
            matches!(digits.len(), 3 | 4) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        if !prefix.eq_ignore_ascii_case("gfx") || !well_formed {
            return Err(ParseGfxError);
        }
        let (major, rest) = digits.split_at(digits.len() - 2);
        let number = |digits, radix| u8::from_str_radix(digits, radix).map_err(|_| ParseGfxError);
        Ok(Self::new(
            number(major, 10)?,
            number(&rest[..1], 16)?,
            number(&rest[1..], 16)?,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_parse_in_any_case_and_other_text_does_not() {
        assert_eq!("GFX1250".parse(), Ok(Gfx::new(12, 5, 0)));
        for text in [
            "", "gfx9", "mi300", "gfx+942", "gfxa00", "gfx12000", "gfé942",
        ] {
            assert_eq!(text.parse::<Gfx>(), Err(ParseGfxError), "{text}");
        }
    }
}
