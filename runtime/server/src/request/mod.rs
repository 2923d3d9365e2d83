//! From a body's bytes to checked values. Each error names the parameter that is at fault.

mod body;
mod chat;
mod constraint;
mod fields;
mod prompts;
mod settings;

pub use self::body::Body;
pub use self::chat::chat;
pub use self::fields::{Field, Fields};
pub use self::prompts::{Text, texts};
pub use self::settings::Settings;
