//! YAML and JSON files, read into one kind of tree.

pub(crate) use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;

/// The deepest nesting of lists and maps.
const MAX_DEPTH: usize = 64;
/// The most values that a file may stand for. Aliases let a short file stand for a huge tree.
const MAX_VALUES: usize = 500_000;
/// The most text that a file may stand for, with its aliases spelled out.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// A file is not well formed, or passes one of the parser's limits.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error("not valid {format}: {cause}")]
    Malformed {
        format: &'static str,
        cause: Box<serde_saphyr::Error>,
    },
    #[error("its lists and maps are nested beyond the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("with its aliases spelled out it passes the limit of {} MiB or {MAX_VALUES} values", MAX_TEXT_BYTES >> 20)]
    TooLarge,
}

impl SyntaxError {
    fn new(format: &'static str, cause: serde_saphyr::Error) -> Self {
        match cause.budget_breach() {
            Some(BudgetBreach::Depth { .. }) => Self::TooDeep,
            Some(BudgetBreach::Nodes { .. } | BudgetBreach::ScalarBytes { .. }) => Self::TooLarge,
            _ => Self::Malformed {
                format,
                cause: Box::new(cause),
            },
        }
    }
}

/// The tree of a JSON file, which may have trailing commas and lines of comment.
///
/// JSON is a subset of YAML, whose parser also refuses a key that is given twice. A JSON parser keeps the last.
pub(crate) fn parse_json(text: &str) -> Result<Value, SyntaxError> {
    let mut uncommented = String::with_capacity(text.len());
    for line in text.lines() {
        if !line.trim_start().starts_with("//") {
            uncommented.push_str(line);
        }
        uncommented.push('\n');
    }
    parse(&uncommented, "JSON")
}

/// The tree of a YAML file, with its aliases and merge keys spelled out.
pub(crate) fn parse_yaml(text: &str) -> Result<Value, SyntaxError> {
    parse(text, "YAML")
}

fn parse(text: &str, format: &'static str) -> Result<Value, SyntaxError> {
    // Text that is copied from a web page has no-break spaces, which to YAML are letters.
    let text = text.replace('\u{a0}', " ");
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_VALUES,
            max_total_scalar_bytes: MAX_TEXT_BYTES,
            // Hundreds of counters may share one list of architectures.
            enforce_alias_anchor_ratio: false,
        },
        // A file may be called `no`, `007`, `2026_01` or `.inf`. Each key judges its own value, so these stay text.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(&text, options)
        .map_err(|cause| SyntaxError::new(format, cause))
}

/// The value under `key` in a map, in any letter case.
pub(crate) fn field<'a>(map: &'a Value, key: &str) -> Option<&'a Value> {
    let mut entries = map.as_object()?.iter();
    let (_, value) = entries.find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
    (!value.is_null()).then_some(value)
}

/// A string, number or boolean as text.
pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(switch) => Some(switch.to_string()),
        _ => None,
    }
}

/// The items of a list. Anything else is a list of one.
pub(crate) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn names_that_look_like_numbers_or_switches_stay_as_they_were_typed() {
        assert_eq!(
            parse_yaml("[no, n, 007, 2026_01, .inf, 0x10, true]").unwrap(),
            json!(["no", "n", "007", "2026_01", ".inf", 16, true])
        );
    }

    #[test]
    fn json_may_have_tabs_comments_and_trailing_commas() {
        let text = "// mine\n{\n\t\"a\":\t[\n\t\t1,\n\t\t# two\n\t],\n}";
        assert_eq!(parse_json(text).unwrap(), json!({ "a": [1] }));
    }

    #[test]
    fn one_anchor_may_be_merged_into_many_maps() {
        let text = format!("- &a {{x: 1}}\n{}", "- {<<: *a, y: 2}\n".repeat(500));
        assert_eq!(parse_yaml(&text).unwrap()[500], json!({ "x": 1, "y": 2 }));
    }

    #[test]
    fn a_short_file_cannot_stand_for_a_huge_or_deep_tree() {
        let mut many_values = "a0: &a0 [x, x]\n".to_owned();
        for level in 1..12 {
            let aliases = format!("*a{},", level - 1).repeat(9);
            many_values += &format!("a{level}: &a{level} [{aliases}]\n");
        }
        let much_text = format!("[&a {}, {}]", "x".repeat(1 << 20), "*a,".repeat(20));
        for text in [
            many_values,
            much_text,
            "[".repeat(100_000),
            "- ".repeat(100_000),
        ] {
            let error = parse_yaml(&text).unwrap_err().to_string();
            assert!(
                error.contains("limit") || error.contains("budget"),
                "{error}"
            );
        }
    }
}
