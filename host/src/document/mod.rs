//! YAML and JSON files, read into one kind of tree.

mod aliases;
mod brackets;

pub(crate) use serde_norway::Value;

/// Takes lines of comment too and, by way of YAML, which contains JSON, trailing commas.
pub(crate) fn parse_json(text: &str) -> Result<Value, String> {
    let is_comment = |line: &str| {
        ["//", "#"]
            .iter()
            .any(|mark| line.trim_start().starts_with(mark))
    };
    let text = Vec::from_iter(
        text.lines()
            .map(|line| if is_comment(line) { "" } else { line }),
    )
    .join("\n");
    serde_json::from_str(&text)
        .or_else(|error| parse_yaml(&text).map_err(|_| format!("not valid JSON: {error}")))
}

pub(crate) fn parse_yaml(text: &str) -> Result<Value, String> {
    // Text that is copied from a web page has no-break spaces, which to YAML are letters.
    let text = &text.replace('\u{a0}', " ");
    brackets::check(text)?;
    let read = |tab_width| {
        let text = indented_with_spaces(text, tab_width);
        aliases::check(&text)?;
        let mut tree: Value = serde_norway::from_str(&text)?;
        tree.apply_merge().map(|()| tree)
    };
    let wider = |error| {
        [4, 8]
            .into_iter()
            .filter(|_| text.contains('\t'))
            .find_map(|width| read(width).ok())
            .ok_or(error)
    };
    read(2)
        .or_else(wider)
        .map_err(|error: serde_norway::Error| format!("not valid YAML: {error}"))
}

/// YAML forbids indenting with tabs, which editors put in all the same.
fn indented_with_spaces(text: &str, tab: usize) -> String {
    let mut spaced = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let rest = line.trim_start_matches([' ', '\t']);
        let indent = &line[..line.len() - rest.len()];
        let width = indent.chars().fold(0, |width, c| {
            if c == '\t' {
                width / tab * tab + tab
            } else {
                width + 1
            }
        });
        spaced.extend(std::iter::repeat_n(' ', width));
        spaced.push_str(rest);
    }
    spaced
}

/// The value under `key` in a map, in any letter case.
pub(crate) fn field<'a>(map: &'a Value, key: &str) -> Option<&'a Value> {
    let mut entries = map.as_mapping()?.iter();
    let found = entries.find(|(name, _)| {
        name.as_str()
            .is_some_and(|name| name.trim().eq_ignore_ascii_case(key))
    });
    found
        .map(|(_, value)| value)
        .filter(|value| !value.is_null())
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
    value
        .as_sequence()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}
