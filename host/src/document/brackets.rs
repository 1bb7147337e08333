//! The YAML scanner takes quadratic time over open brackets, so their depth is checked before it runs.

const MAX_OPEN: usize = 200;

/// Where a scanner is within brackets. In some places a closing bracket is only text.
#[derive(Clone, Copy)]
enum Place {
    Between,
    Word,
    WordBlank,
    WordColon,
    Anchor,
    Comment,
    Single,
    Double,
    Escape,
    /// Scanners disagree on where a tag ends, so no bracket is known to close after one.
    Tagged,
}

use Place::*;

const PLACES: [Place; 10] = [
    Between, Word, WordBlank, WordColon, Anchor, Comment, Single, Double, Escape, Tagged,
];

/// The place after `c`, and how many brackets are open there.
fn step(place: Place, open: usize, c: char) -> (Place, usize) {
    let ends_line = matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let is_blank = ends_line || matches!(c, ' ' | '\t');
    let next = match (place, c) {
        (Tagged, _) => return (Tagged, open + usize::from(matches!(c, '[' | '{'))),
        (Single, '\'') | (Double, '"') => Between,
        (Comment, _) if ends_line => Between,
        (Double, '\\') => Escape,
        (Escape, _) => Double,
        (Single | Double | Comment, _) => place,
        (_, '[' | '{') => return (Between, open + 1),
        (_, ']' | '}') => return (Between, open - 1),
        (_, ',') => Between,
        (Word | WordBlank, _) if is_blank => WordBlank,
        _ if is_blank => Between,
        (Between | Anchor | WordBlank, '#') => Comment,
        (Word | WordBlank | WordColon, ':') => WordColon,
        (Word | WordBlank | WordColon, _) => Word,
        (Anchor, _) if c.is_ascii_alphanumeric() || matches!(c, '_' | '-') => Anchor,
        (_, ':' | '?') => Between,
        (_, '\'') => Single,
        (_, '"') => Double,
        (_, '&' | '*') => Anchor,
        (_, '!' | '\u{feff}') => Tagged,
        _ => Word,
    };
    (next, open)
}

/// Only a parser knows which bracket is an outermost one. So each is taken for one, and for every place the deepest
/// reading that leads there is kept.
pub(super) fn check(text: &str) -> Result<(), String> {
    let mut deepest = [0; PLACES.len()];
    for c in text.chars() {
        let before = std::mem::take(&mut deepest);
        deepest[Between as usize] = usize::from(matches!(c, '[' | '{'));
        if before == [0; PLACES.len()] {
            continue;
        }
        for (place, open) in PLACES.into_iter().zip(before).filter(|(_, open)| *open > 0) {
            let (place, open) = step(place, open, c);
            if open > MAX_OPEN {
                return Err(format!("nested more than {MAX_OPEN} brackets deep"));
            }
            deepest[place as usize] = deepest[place as usize].max(open);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bracket_in_text_or_a_comment_closes_nothing() {
        for level in [
            "[",
            "[']', ",
            r#"["\"]", "#,
            "[ # ]\n",
            "[a', ']', ",
            "{a: &b '}', c: ",
            "[!<]> a, ",
        ] {
            assert!(check(&level.repeat(MAX_OPEN + 1)).is_err(), "{level}");
        }
    }

    #[test]
    fn any_number_of_shallow_lists_pass() {
        let job = "- {pmc: [\"TA[0]\", 'A[1]'], range: \"[1, [5-8]]\"} # it's [fine]!\n  about: the GPU's [0, 1]\n";
        assert_eq!(check(&job.repeat(10 * MAX_OPEN)), Ok(()));
    }
}
