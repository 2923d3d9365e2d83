//! What the module tells JavaScript, which copies it at once.

use quernel_session::Result;
use serde_json::{Value, json};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// An object with a call's `value` or its `error`, or with the message of a `panic`.
    safe fn receive_json(text: *const u8, len: usize);
    safe fn receive_floats(values: *const f32, count: usize);
}

/// The result of a call.
pub enum Output {
    Json(Value),
    Floats(Vec<f32>),
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
}

pub fn send(outcome: Result<Output>) {
    match outcome {
        Ok(Output::Floats(values)) => receive_floats(values.as_ptr(), values.len()),
        Ok(Output::Json(value)) => send_json(&json!({ "value": value })),
        Err(error) => send_json(&json!({ "error": { "code": error.kind.name(), "message": error.message } })),
    }
}

/// Without this, all that the host would see of a panic is a trap.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| send_json(&json!({ "panic": panic.to_string() }))));
}

fn send_json(value: &Value) {
    let text = value.to_string();
    receive_json(text.as_ptr(), text.len());
}
