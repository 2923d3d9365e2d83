//! How a command ends when it cannot finish.

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub enum Failure {
    /// The work failed. The message has the cause and what to do.
    Failed(String),
    /// An argument is wrong, whatever the files hold.
    Usage(String),
    /// Nobody reads the results any more.
    ClosedPipe,
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub fn failed<T>(message: impl Into<String>) -> Result<T> {
    Err(Failure::Failed(message.into()))
}
