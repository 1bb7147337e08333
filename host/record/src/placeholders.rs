//! rocprofv3's placeholders in the names of output files, such as `%rank%`.

use crate::RequestError;
use wavetap_capture::process::Process;

const SHORTHANDS: [(char, &str); 5] = [
    ('h', "hostname"),
    ('p', "pid"),
    ('j', "job"),
    ('r', "rank"),
    ('s', "size"),
];

/// `template` with its placeholders filled in for `process`.
pub(crate) fn expand(template: &str, process: &Process) -> Result<String, RequestError> {
    let mut expanded = String::new();
    let mut rest = template;
    while let Some(start) = rest.find(['%', '{']) {
        expanded.push_str(&rest[..start]);
        rest = &rest[start..];
        match placeholder(rest, process)? {
            Some((value, length)) => {
                expanded.push_str(&value);
                rest = &rest[length..];
            }
            None => {
                expanded.push_str(&rest[..1]);
                rest = &rest[1..];
            }
        }
    }
    Ok(expanded + rest)
}

/// The value and the length of the placeholder that `text` begins with, if it is one.
fn placeholder(text: &str, process: &Process) -> Result<Option<(String, usize)>, RequestError> {
    let (opening, rest) = text.split_at(1);
    let closing = if opening == "%" { '%' } else { '}' };
    let key = rest.split_once(closing).map_or("", |(key, _)| key);
    if let Some(value) = value(key, process) {
        return Ok(Some((value, key.len() + 2)));
    }
    if opening == "{" {
        return Ok(None);
    }
    let is_word = key.len() > 2
        && key
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    // In `%h_%p` and `%p_out_%r` the text between two signs is no mistyped word.
    if (!is_word || key[1..].starts_with('_'))
        && let Some((_, name)) = SHORTHANDS
            .iter()
            .find(|(letter, _)| rest.starts_with(*letter))
    {
        return Ok(value(name, process).map(|value| (value, 2)));
    }
    if is_word {
        return Err(RequestError::Placeholder(key.into()));
    }
    Ok(None)
}

fn value(key: &str, process: &Process) -> Option<String> {
    let variable = |name: &str| std::env::var(name).ok();
    Some(match key {
        "hostname" => process.hostname.clone(),
        "pid" => process.pid.to_string(),
        // These are only known to the process itself.
        "ppid" | "tag" if process.pid != std::process::id() => String::new(),
        "ppid" => std::os::unix::process::parent_id().to_string(),
        "rank" => process.rank.unwrap_or(0).to_string(),
        "size" => process.ranks.unwrap_or(1).to_string(),
        "nid" => process.rank.unwrap_or(process.pid).to_string(),
        "job" => variable("SLURM_JOB_ID").unwrap_or("0".into()),
        "cwd" => std::env::current_dir()
            .unwrap_or_default()
            .display()
            .to_string(),
        "tag" => {
            let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
            let program = command
                .split(|&byte| byte == 0)
                .next()?
                .rsplit(|&byte| byte == b'/')
                .next()?;
            String::from_utf8_lossy(program).into_owned()
        }
        _ => {
            let name = ["env{", "q{", "ENV{"]
                .iter()
                .find_map(|opening| key.strip_prefix(opening))?;
            variable(name.strip_suffix('}')?).unwrap_or_default()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_filled_in_and_other_text_is_kept() {
        let mut process = Process::current();
        process.hostname = "n3".into();
        process.pid = 812;
        process.rank = Some(5);
        process.ranks = Some(8);
        let expanded = |template| expand(template, &process);
        assert_eq!(expanded("%hostname%/%pid%").unwrap(), "n3/812");
        assert_eq!(expanded("r{rank}of%size%_%nid%").unwrap(), "r5of8_5");
        assert_eq!(expanded("%h_%p_out_%r").unwrap(), "n3_812_out_5");
        assert_eq!(
            expanded("%env{PATH}%").unwrap(),
            std::env::var("PATH").unwrap_or_default()
        );
        assert_eq!(expanded("é 50% {of} 100%").unwrap(), "é 50% {of} 100%");
        assert!(
            matches!(expanded("%rnak%"), Err(RequestError::Placeholder(word)) if word == "rnak")
        );
    }
}
