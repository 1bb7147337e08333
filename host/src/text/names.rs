//! The names of kernels and counters: demangled, shortened, and guessed at.

use super::clipped;

/// A kernel's `name` in at most `width` characters. Its arguments, innermost template arguments and namespaces go first.
///
/// ```
/// use wavetap_host::text::shortened;
///
/// let name = "void at::native::fill<4, at::Functor<unsigned int>>(int, char*)";
/// assert_eq!(shortened(name, 40), "fill<4, Functor<unsigned int>>");
/// assert_eq!(shortened(name, 20), "fill<4, Functor<…>>");
/// ```
pub fn shortened(name: &str, width: usize) -> String {
    let fits = |name: &String| name.chars().count() <= width;
    let bare = name
        .strip_prefix("void ")
        .unwrap_or(name)
        .replace("(anonymous namespace)::", "");
    let simpler = (1..=4).rev().map(|depth| outline(&bare, depth));
    let candidates: Vec<_> = [name.to_owned()].into_iter().chain(simpler).collect();
    if let Some(fitting) = candidates
        .iter()
        .find(|name| fits(name) && !name.is_empty())
    {
        return fitting.clone();
    }
    // Nothing fits, so the fullest outline is cut.
    match candidates.get(1) {
        Some(outline) if !outline.is_empty() => clipped(outline, width),
        _ => clipped(name, width),
    }
}

/// `name` without namespaces, parameters, and template arguments that are nested deeper than `deepest`.
fn outline(name: &str, deepest: usize) -> String {
    let mut outline = String::new();
    let mut templates = 0usize;
    let mut parentheses = 0usize;
    for c in name.chars() {
        let was_outside = parentheses == 0;
        match c {
            '(' => parentheses += 1,
            ')' => parentheses = parentheses.saturating_sub(1),
            '>' if was_outside => templates = templates.saturating_sub(1),
            _ => {}
        }
        if was_outside && parentheses == 0 && templates <= deepest {
            outline.push(c);
            outline.extend((c == '<' && templates == deepest).then_some('…'));
        }
        templates += usize::from(c == '<' && was_outside);
        if let Some(qualified) = outline.strip_suffix("::") {
            outline.truncate(
                qualified
                    .trim_end_matches(|c: char| c.is_alphanumeric() || c == '_')
                    .len(),
            );
        }
    }
    outline.replace(" >", ">")
}

/// The few of `known` that someone who typed `typed` may have meant, best first.
pub(crate) fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let plain = |name: &str| {
        name.chars()
            .take(80)
            .filter(|&c| c != '_')
            .collect::<String>()
            .to_ascii_lowercase()
    };
    let typed = plain(typed);
    let likeness = |name: &str| {
        let name = plain(name);
        let within = if typed.len() >= 3 && name.contains(&typed) {
            0.5
        } else {
            0.0
        };
        strsim::normalized_damerau_levenshtein(&typed, &name) + within
    };
    let mut alike: Vec<_> = known
        .into_iter()
        .map(|name| (likeness(name), name))
        .collect();
    alike.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let good = alike.first().map_or(0.0, |best| best.0 - 0.15).max(0.6);
    alike
        .into_iter()
        .take_while(|&(likeness, _)| likeness >= good)
        .take(4)
        .map(|(_, name)| name)
        .collect()
}

/// The C++ name that a symbol stands for, or the symbol itself if it is not a mangled one.
///
/// ```
/// # use wavetap_host::text::demangle;
/// assert_eq!(demangle("_Z4gemmPfi"), "gemm(float*, int)");
/// assert_eq!(demangle("gemm"), "gemm");
/// ```
pub fn demangle(name: &str) -> String {
    /// Back-references let a short symbol stand for a name of any length.
    struct BoundedName(String);

    impl std::fmt::Write for BoundedName {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            const MAX_BYTES: usize = 64 << 10;
            if self.0.len() + text.len() > MAX_BYTES {
                return Err(std::fmt::Error);
            }
            self.0.push_str(text);
            Ok(())
        }
    }

    let demangled = || {
        let symbol =
            cpp_demangle::Symbol::new(Some(name).filter(|name| name.starts_with("_Z"))?).ok()?;
        let mut text = BoundedName(String::new());
        symbol
            .structured_demangle(&mut text, &cpp_demangle::DemangleOptions::new())
            .ok()
            .map(|()| text.0)
    };
    demangled().unwrap_or_else(|| name.to_owned())
}
