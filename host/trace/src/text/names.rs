//! Shortens the names in a table so that different kernels still look different.

use std::collections::{BTreeMap, HashSet};
use wavetap_host::text::shortened;

/// Each round tells apart the names that the one before left alike.
const ROUNDS: usize = 4;

/// A label of at most `width` characters for each of `names`. Only equal names get equal labels.
pub(crate) fn distinct_labels(names: &[&str], width: usize) -> Vec<String> {
    let mut labels: BTreeMap<&str, String> = names
        .iter()
        .map(|name| (*name, outline(name, width)))
        .collect();
    for round in 0..ROUNDS {
        // A label that is cut off among its template arguments says little more than its function's name.
        let gist = |label: &str| match label.split_once('<') {
            Some((function, _)) if round == 0 && label.ends_with('…') => function.to_owned(),
            _ => label.to_owned(),
        };
        for alike in alike(&labels, gist) {
            // Generated names, such as those of rocBLAS, are one long word with underscores.
            let splits_words = round > 0 || !alike[0].contains('<');
            let common = common_words(&alike, splits_words);
            for name in alike {
                labels.insert(name, label(name, &common, splits_words, width));
            }
        }
    }
    for alike in alike(&labels, str::to_owned) {
        for (number, name) in (1..).zip(alike) {
            let mark = format!(" #{number}");
            labels.insert(
                name,
                shortened(name, width.saturating_sub(mark.len())) + &mark,
            );
        }
    }
    names.iter().map(|name| labels[name].clone()).collect()
}

/// A name without its parameters, even where they would fit, so that all rows look alike.
fn outline(name: &str, width: usize) -> String {
    let has_parameters = name.starts_with("void ") && name.ends_with(')');
    shortened(
        name,
        if has_parameters {
            width.min(name.chars().count() - 1)
        } else {
            width
        },
    )
}

/// The groups of names whose labels have the same `gist`.
fn alike<'a>(
    labels: &BTreeMap<&'a str, String>,
    gist: impl Fn(&str) -> String,
) -> Vec<Vec<&'a str>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, label) in labels {
        groups.entry(gist(label)).or_default().push(*name);
    }
    groups
        .into_values()
        .filter(|names| names.len() > 1)
        .collect()
}

/// The words of a name, without its namespaces.
fn words(name: &str, splits_words: bool) -> impl Iterator<Item = &str> {
    let qualified = name
        .split(move |c: char| !(c.is_alphanumeric() || c == ':' || (c == '_' && !splits_words)));
    qualified
        .filter_map(|word| word.rsplit(':').next())
        .filter(|word| !word.is_empty())
}

fn common_words<'a>(names: &[&'a str], splits_words: bool) -> HashSet<&'a str> {
    let each = names
        .iter()
        .map(|name| words(name, splits_words).collect::<HashSet<_>>());
    each.reduce(|common, own| &common & &own)
        .unwrap_or_default()
}

/// The start of the function's name, and then the words that the others lack.
fn label(name: &str, common: &HashSet<&str>, splits_words: bool, width: usize) -> String {
    let outline = shortened(name, width);
    let function = outline
        .trim_start_matches("void ")
        .split(['<', '(', '…'])
        .next()
        .unwrap_or_default();
    let mut seen = HashSet::new();
    let own: Vec<_> = words(name, splits_words)
        .filter(|word| !common.contains(word) && seen.insert(*word))
        .collect();
    let own = own.join(" ");
    let room = width
        .saturating_sub(own.chars().count() + 1)
        .max(width * 2 / 5);
    let label: String = function
        .chars()
        .take(room)
        .chain(['…'])
        .chain(own.chars())
        .collect();
    if label.chars().count() <= width {
        return label;
    }
    label
        .chars()
        .take(width.saturating_sub(1))
        .chain(['…'])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_keeps_the_template_argument_that_differs() {
        let name = |functor| {
            format!(
                "void at::native::vectorized_elementwise_kernel<4, at::native::{functor}<float>, std::array<char*, 3>>(int)"
            )
        };
        let [add, mul] = ["AddFunctor", "MulFunctor"].map(name);
        assert_eq!(
            distinct_labels(&[&add, "gemm", &mul, &add], 34),
            [
                "vectorized_elementwise_…AddFunctor",
                "gemm",
                "vectorized_elementwise_…MulFunctor",
                "vectorized_elementwise_…AddFunctor"
            ]
        );
    }

    #[test]
    fn a_label_keeps_the_middle_of_a_generated_name_that_differs() {
        let name = |tile| {
            format!(
                "Cijk_Ailk_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_{tile}_MI16x16x1_SN_LDSB1_AFC1_AFEM1_ASEM1_CLR1_WG32_8_1"
            )
        };
        let labels = distinct_labels(&[&name("MT256x128x64"), &name("MT64x64x128")], 30);
        assert_eq!(
            labels,
            [
                "Cijk_Ailk_Bljk_BB…MT256x128x64",
                "Cijk_Ailk_Bljk_BBS…MT64x64x128"
            ]
        );
    }

    #[test]
    fn names_with_the_same_words_still_differ_and_fit() {
        let names = [
            "a_long_function_name<int, float>",
            "a_long_function_name<float, int>",
            "a_long_function_name<int*, float>",
        ];
        let labels = distinct_labels(&names, 16);
        assert_eq!(HashSet::<_>::from_iter(&labels).len(), 3);
        assert!(
            labels.iter().all(|label| label.chars().count() <= 16),
            "{labels:?}"
        );
    }
}
