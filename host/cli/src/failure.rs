//! How a command fails, and the exit status that says so.

use crate::console;
use std::error::Error;
use std::fmt::Display;
use std::io;
use std::process::ExitCode;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// A message for standard error and an exit status. `?` turns any error into one for unusable input.
#[derive(Debug)]
pub(crate) struct Failure {
    status: u8,
    message: String,
}

impl Failure {
    /// A threshold or a self-test failed.
    pub(crate) fn check(message: impl Display) -> Self {
        Self::with_status(1, message)
    }

    /// Bad usage or unusable input.
    pub(crate) fn input(message: impl Display) -> Self {
        Self::with_status(2, message)
    }

    /// No GPU, runtime or permission.
    pub(crate) fn unavailable(message: impl Display) -> Self {
        Self::with_status(3, message)
    }

    /// A comparison neither shows a regression nor rules one out.
    pub(crate) fn undecided(message: impl Display) -> Self {
        Self::with_status(4, message)
    }

    pub(crate) fn with_status(status: u8, message: impl Display) -> Self {
        Self {
            status,
            message: message.to_string(),
        }
    }

    pub(crate) fn report(self) -> ExitCode {
        if !self.message.is_empty() {
            console::tell("error", &self.message);
        }
        ExitCode::from(self.status)
    }
}

impl<E: Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        // A reader that has seen enough, as `head` does, is no failure.
        match (&error as &dyn Error).downcast_ref::<io::Error>() {
            Some(error) if error.kind() == io::ErrorKind::BrokenPipe => Self::with_status(0, ""),
            _ => Self::input(error),
        }
    }
}
