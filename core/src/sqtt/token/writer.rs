//! Tokens to bytes.

use super::Token;

/// Packs tokens into bytes, in anything that can be extended with them.
#[derive(Debug)]
pub struct Writer<W> {
    out: W,
    /// The first half of a byte whose second half is yet to come.
    half: Option<u8>,
}

impl<W: Extend<u8>> Writer<W> {
    /// A writer that appends to `out`.
    pub fn new(out: W) -> Self {
        Self { out, half: None }
    }

    /// Appends a token.
    pub fn push(&mut self, token: Token<'_>) {
        let (raw, bits) = match self.half {
            Some(half) => (token.raw() << 4 | u128::from(half), token.bits() + 4),
            None => (token.raw(), token.bits()),
        };
        let bytes = raw.to_le_bytes();
        let whole = bits as usize / 8;
        self.out.extend(bytes[..whole].iter().copied());
        self.half = (bits % 8 != 0).then_some(bytes[whole]);
    }

    /// Pads to a whole byte and gives the output back.
    pub fn finish(mut self) -> W {
        self.out.extend(self.half);
        self.out
    }
}
