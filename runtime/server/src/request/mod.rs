//! From a body's bytes to checked values. Each error names the parameter that is at fault.

mod body;
mod constraint;
mod prompts;
mod settings;

pub use quernel_session::request::{Field, Fields, chat};

pub use self::body::Body;
pub use self::prompts::{Text, texts};
pub use self::settings::Settings;
