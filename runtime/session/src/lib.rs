//! What C, Python and JavaScript share, so that each only converts values. The server reads its
//! [requests](request) with it too. It serves quernel's own packages, and may change in any release.
//!
//! Options are JSON objects with the server's names, and an unknown one is an error. `docs/python-and-c.md` lists them.

mod error;
mod open;
mod parts;
mod reply;
pub mod request;
mod session;
mod spare;

pub use quernel_api as api;

pub use self::error::{Error, ErrorKind, Result};
pub use self::parts::parts;
pub use self::reply::{Reply, Step, spell};
pub use self::session::{IsCancelled, Session};
