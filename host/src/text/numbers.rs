//! Whole numbers, as users type and read them.

/// Some text is not a whole number of the width that is needed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    /// The text has no digits, or other characters.
    #[error("expected a whole number, in decimal or as 0x..., and found `{0}`")]
    NotANumber(String),
    /// The number is too large.
    #[error("{text} does not fit in {bits} bits")]
    TooLarge {
        /// The number, as it was typed.
        text: String,
        /// The width that it must fit.
        bits: usize,
    },
}

/// A whole number in decimal, or in hexadecimal after `0x`. Underscores may set its digits apart.
pub fn number<T: TryFrom<u64>>(text: &str) -> Result<T, NumberError> {
    let text = text.trim();
    let plain = text.to_ascii_lowercase().replace('_', "");
    let (digits, radix) = match plain.strip_prefix("0x") {
        Some(hex) => (hex, 16),
        None => (plain.as_str(), 10),
    };
    // `from_str_radix` would also take a sign, as in `0x+1`.
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(NumberError::NotANumber(text.to_owned()));
    }
    let fitting = u64::from_str_radix(digits, radix)
        .ok()
        .and_then(|number| number.try_into().ok());
    fitting.ok_or_else(|| NumberError::TooLarge {
        text: text.to_owned(),
        bits: 8 * size_of::<T>(),
    })
}

/// `number` with its thousands set apart.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_decimal_or_hexadecimal_and_fits_its_type() {
        assert_eq!(
            [" 010 ", "0XfF", "0x1_00"].map(number::<u32>),
            [Ok(10), Ok(255), Ok(256)]
        );
        for text in ["", "0x", "-1", "0x+1", "1,2", "1e3", "ff"] {
            assert!(
                number::<u32>(text)
                    .unwrap_err()
                    .to_string()
                    .starts_with("expected a whole number"),
                "{text}"
            );
        }
        assert_eq!(
            number::<u8>("256").unwrap_err().to_string(),
            "256 does not fit in 8 bits"
        );
        assert!(
            number::<u64>("0x1_0000_0000_0000_0000")
                .unwrap_err()
                .to_string()
                .ends_with("64 bits")
        );
    }
}
