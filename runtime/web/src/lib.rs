//! A chat session as a WebAssembly module. `www/quernel.js` is the other half.
//!
//! A worker hears of a click on Stop only between calls, so each call does one step and returns.

mod session;

use std::cell::{Cell, RefCell};

use serde_json::{Value, json};

use crate::session::Session;

thread_local! {
    /// What the host wrote last: a model file or a request.
    static INBOX: Cell<Vec<u8>> = Cell::default();
    static SESSION: RefCell<Option<Session>> = RefCell::default();
}

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Gives the host an event as JSON, which it copies.
    safe fn receive(json: *const u8, len: usize);
}

/// Makes room for the host to write `len` bytes. Null if there is not enough memory.
#[unsafe(no_mangle)]
pub extern "C" fn inbox(len: usize) -> *mut u8 {
    let mut bytes = Vec::new();
    if bytes.try_reserve_exact(len).is_err() {
        return std::ptr::null_mut();
    }
    bytes.resize(len, 0);
    let start = bytes.as_mut_ptr();
    INBOX.set(bytes);
    start
}

/// Loads the model file that is in the inbox, and sends what it is or what is wrong with it.
#[unsafe(no_mangle)]
pub extern "C" fn open(prepack: bool) {
    SESSION.set(None);
    send(Session::open(INBOX.take(), prepack).map(|session| {
        let description = session.describe();
        SESSION.set(Some(session));
        description
    }));
}

/// Sends the next event. A request in the inbox abandons any answer and starts another.
#[unsafe(no_mangle)]
pub extern "C" fn step() {
    SESSION.with_borrow_mut(|session| {
        if let Some(session) = session {
            send(session.step(&INBOX.take()));
        }
    });
}

fn send(event: session::Result<Value>) {
    let json = event.unwrap_or_else(|error| json!({ "error": error.to_string() })).to_string();
    receive(json.as_ptr(), json.len());
}
