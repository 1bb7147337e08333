//! The way out of a library's warning or error, in terms of this program's commands and options.

/// The remedy for a [`Diagnostic`](wavetap_host::diagnostic::Diagnostic) of this code.
pub(crate) fn remedy(code: &str) -> Option<&'static str> {
    let (_, remedy) = REMEDIES.iter().find(|(known, _)| *known == code)?;
    Some(remedy)
}

const REMEDIES: &[(&str, &str)] = &[
    // GPUs, counters and job files.

    // Finding and reading a run's files.

    // Decoding, code and source.

    // The report and the comparison.
];
