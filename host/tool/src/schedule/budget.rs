//! The bound on how much an automatic run measures, and so on how much it slows the program.

/// The measurements that can be made at once.
const BURST: f64 = 512.0;
/// The measurements that can be made for ever.
const PER_SECOND: f64 = 10.0;

/// A token bucket.
#[derive(Debug)]
pub(super) struct Budget {
    tokens: f64,
    filled_ns: Option<u64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            tokens: BURST,
            filled_ns: None,
        }
    }
}

impl Budget {
    /// Takes one measurement out, if one is left at `now_ns`.
    pub(super) fn take(&mut self, now_ns: u64) -> bool {
        let earlier_ns = self.filled_ns.replace(now_ns).unwrap_or(now_ns);
        let seconds = now_ns.saturating_sub(earlier_ns) as f64 / 1e9;
        self.tokens = (self.tokens + seconds * PER_SECOND).min(BURST);
        let has_token = self.tokens >= 1.0;
        if has_token {
            self.tokens -= 1.0;
        }
        has_token
    }

    /// Charges for copying a trace out. A mebibyte holds the program up for about as long as a measurement does.
    pub(super) fn charge_bytes(&mut self, bytes: u64) {
        self.tokens -= (bytes >> 20) as f64;
    }
}
