//! How a command ends when it cannot finish.

use std::process::ExitCode;

use crate::output;

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub enum Failure {
    /// The work failed. The message has the cause and what to do.
    Failed(String),
    /// An argument is wrong, whatever the files hold.
    Usage(String),
    /// Nobody reads the results any more.
    ClosedPipe,
}

impl Failure {
    pub fn report(self) -> ExitCode {
        let (message, status) = match self {
            Self::Failed(message) => (message, 1),
            Self::Usage(message) => (message, 2),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        output::error(message);
        ExitCode::from(status)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub fn failed<T>(message: impl Into<String>) -> Result<T> {
    Err(Failure::Failed(message.into()))
}
