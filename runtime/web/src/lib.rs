//! A chat session as a WebAssembly module. `www/quernel.js` is the other half.
//!
//! A worker hears of a click on Stop only between calls, so each call does one step and returns. The session
//! is a future, which keeps its place and its borrows in between.

mod session;

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use serde_json::{Value, json};

thread_local! {
    /// What the host wrote last: a model file or a request.
    static INBOX: Cell<Vec<u8>> = Cell::default();
    static SESSION: RefCell<Option<Pin<Box<dyn Future<Output = ()>>>>> = RefCell::default();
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
    let file = INBOX.take();
    SESSION.set(Some(Box::pin(async move {
        let Err(error) = session::run(file, prepack).await;
        send(&json!({ "error": error.to_string() }));
    })));
    step();
}

/// Sends the next event. A request in the inbox abandons any answer and starts another.
#[unsafe(no_mangle)]
pub extern "C" fn step() {
    SESSION.with_borrow_mut(|session| {
        session.take_if(|session| session.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
    });
}

fn send(event: &Value) {
    let json = event.to_string();
    receive(json.as_ptr(), json.len());
}

/// Sends an event and waits for the next step. Returns the request that came with it, if any did.
async fn exchange(event: Value) -> Option<Vec<u8>> {
    send(&event);
    let mut has_waited = false;
    poll_fn(|_| if mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }).await;
    Some(INBOX.take()).filter(|request| !request.is_empty())
}
