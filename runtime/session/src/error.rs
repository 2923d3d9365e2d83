//! Errors in a few kinds, with advice that a program can follow.

use std::fmt::{self, Display};
use std::io;

use quernel_api::{self as api, FileError, ImportError, TokenError};

use crate::request::RequestError;

/// The outcome of anything in a session.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the library advises to type, and what a binding has in its place.
const ADVICE: [(&str, &str); 6] = [
    ("with `--template FILE`", "as the option `template`"),
    ("as `--pre-tokenizer NAME`", "as the option `pre_tokenizer`"),
    ("; `quernel inspect --verify` checks them", ""),
    (": try `quernel inspect --verify`", ""),
    (" or `ImportOptions::cache`", ""),
    ("or enlarge the context", "or load the model with a larger `context`"),
];

/// Why a call failed. The session is still usable.
#[derive(Clone, Debug)]
pub struct Error {
    /// What a program can act on.
    pub kind: ErrorKind,
    /// For people.
    pub message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument or an option is wrong.
    Invalid,
    /// There is no such file, folder or hub repository.
    NotFound,
    /// A file could not be read or written.
    Io,
    /// A download failed.
    Network,
    /// The file is damaged, or is no model.
    BadModel,
    /// The model, or this build, cannot do what was asked.
    Unsupported,
    /// The tokens do not fit.
    ContextFull,
    /// Memory could not be reserved.
    OutOfMemory,
    /// The caller stopped the work.
    Cancelled,
    /// A bug in quernel.
    Internal,
}

impl ErrorKind {
    /// Its name in snake case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::NotFound => "not_found",
            Self::Io => "io",
            Self::Network => "network",
            Self::BadModel => "bad_model",
            Self::Unsupported => "unsupported",
            Self::ContextFull => "context_full",
            Self::OutOfMemory => "out_of_memory",
            Self::Cancelled => "cancelled",
            Self::Internal => "internal",
        }
    }

    fn of(error: &api::Error) -> Self {
        use api::Error::*;
        match error {
            File(error) | Token(TokenError::File(error)) => Self::of_file(error),
            Token(error) => Self::of_token(error),
            Import(error) => Self::of_import(error),
            Level { .. } | Unsupported { .. } | Encoder { .. } | NotReranker { .. } => Self::Unsupported,
            MissingTensor { .. } | TensorShape { .. } | NotFinite => Self::BadModel,
            OutOfMemory(_) => Self::OutOfMemory,
            ContextFull { .. } | TextTooLong { .. } => Self::ContextFull,
            Cancelled => Self::Cancelled,
            _ => Self::Invalid,
        }
    }

    fn of_file(error: &FileError) -> Self {
        use FileError::*;
        match error {
            Read { error, .. } if error.kind() == io::ErrorKind::NotFound => Self::NotFound,
            Read { error, .. } if error.kind() == io::ErrorKind::OutOfMemory => Self::OutOfMemory,
            MissingShard { .. } => Self::NotFound,
            Read { .. } | Write { .. } => Self::Io,
            TensorTypes { .. } | CqVersion { .. } => Self::Unsupported,
            Bundle(error) => Self::of_import(error),
            _ => Self::BadModel,
        }
    }

    fn of_token(error: &TokenError) -> Self {
        use TokenError::*;
        match error {
            UnknownTokenizer { .. }
            | UnknownPreTokenizer { .. }
            | NoPreTokenizer
            | UnsupportedKey { .. }
            | NoTemplate => Self::Unsupported,
            InvalidTemplate { .. } | NonFiniteLogit { .. } => Self::BadModel,
            _ => Self::Invalid,
        }
    }

    fn of_import(error: &ImportError) -> Self {
        use ImportError::*;
        match error {
            NotFound { .. } | NoModel { .. } | NoSuchType { .. } | MissingFile { .. } => Self::NotFound,
            HubDisabled { .. } | Pickle { .. } | Unsupported { .. } => Self::Unsupported,
            NoCache | Ambiguous { .. } | Recipe(_) => Self::Invalid,
            File(error) => Self::of_file(error),
            #[cfg(feature = "hub")]
            Hub(error) => match error {
                api::HubError::NotFound { .. } | api::HubError::NoRevision { .. } => Self::NotFound,
                api::HubError::Setting { .. } | api::HubError::Address { .. } => Self::Invalid,
                _ => Self::Network,
            },
            Cancelled => Self::Cancelled,
            _ => Self::BadModel,
        }
    }
}

impl Error {
    /// An error of the binding's own.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }
}

impl From<api::Error> for Error {
    fn from(error: api::Error) -> Self {
        let message = ADVICE.iter().fold(error.to_string(), |text, (typed, ours)| text.replace(typed, ours));
        Self { kind: ErrorKind::of(&error), message }
    }
}

macro_rules! from_library {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                api::Error::from(error).into()
            }
        }
    )*};
}

from_library!(FileError, ImportError, TokenError, api::PoolOptionsError);

impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        Self::new(ErrorKind::Invalid, error.message)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
