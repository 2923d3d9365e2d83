//! From JSON in the shape of OpenAI's requests to checked values. Each error names the parameter that is at fault.

mod chat;
mod error;
mod fields;
pub mod limits;
mod parse;
mod sampling;

pub use self::chat::chat;
pub use self::error::RequestError;
pub use self::fields::{Field, Fields};
pub use self::parse::parse;
pub use self::sampling::{sampling, stop_strings};
