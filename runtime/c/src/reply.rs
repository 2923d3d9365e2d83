//! Replies, a piece at a time.

use std::ffi::c_char;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use quernel_session::{Error, ErrorKind, Result, Step};
use serde_json::json;

use crate::model::{Model, free};
use crate::outcome::{Outcome, guarded};
use crate::raw::{self, Output, invalid};

/// A reply that is generated as it is read.
pub struct Reply {
    is_cancelled: AtomicBool,
    is_model_cancelled: Box<dyn Fn() -> bool + Send + Sync>,
    /// With the text of the last piece, and its zero byte.
    progress: Mutex<(quernel_session::Reply, String)>,
}

/// One turn of a conversation.
#[repr(C)]
pub struct Message {
    /// "system", "user" or "assistant".
    pub role: *const c_char,
    /// What it says.
    pub content: *const c_char,
}

/// What a piece of a reply is. Later releases may add kinds, which a program can skip.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum PieceKind {
    /// The reply is over. The text is why: "stop", "length", "context" or "cancelled".
    End = 0,
    /// More of the answer, in whole characters.
    Text = 1,
    /// More of the model's reasoning.
    Reasoning = 2,
    /// A whole call of a tool, as a JSON object of `id`, `name` and `arguments`.
    ToolCall = 3,
}

/// A piece of a reply.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Piece {
    /// What the text is.
    pub kind: PieceKind,
    /// It lasts until the reply is read again, or freed.
    pub text: *const c_char,
    /// Its bytes, without the zero byte at its end. A model can write zero bytes too.
    pub len: usize,
    /// The tokens that the reply has so far.
    pub tokens: usize,
}

/// Starts the assistant's turn after `count` messages. `*reply` is null if it fails.
///
/// Pass the whole conversation each time: what the last reply evaluated is not evaluated again. The options are
/// such as `temperature`, `seed`, `max_tokens`, `stop` and `schema`. With no messages here, they have to hold
/// `messages` in OpenAI's form, or a `prompt` to continue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_chat(
    model: *const Model,
    messages: *const Message,
    count: usize,
    options: *const c_char,
    reply: *mut *mut Reply,
) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let reply = unsafe { Output::new("reply", reply, 1) }?;
        reply.write(&[std::ptr::null_mut()])?;
        // SAFETY: as above.
        let (model, messages, mut request) = unsafe {
            (raw::one("model", model)?, raw::slice("messages", messages, count)?, raw::options(options)?)
        };
        let is_model_cancelled = Box::new(model.watch());
        let turn = |(index, message): (usize, &Message)| {
            // SAFETY: as above.
            let text = |name, start| unsafe { raw::text(&format!("messages[{index}].{name}"), start) };
            Ok(json!({"role": text("role", message.role)?, "content": text("content", message.content)?}))
        };
        let turns = messages.iter().enumerate().map(turn).collect::<Result<_>>()?;
        if count > 0 && request.insert("messages".into(), turns).is_some() {
            return Err(invalid("messages", "is given both as an array and among the options"));
        }
        let progress = Mutex::new((model.session.reply(request.into())?, String::new()));
        reply.write(&[Box::into_raw(Box::new(Reply {
            is_cancelled: false.into(),
            is_model_cancelled,
            progress,
        }))])
    })
}

/// Generates until there is a piece. After the end, it gives the end again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_reply_next(reply: *mut Reply, piece: *mut Piece) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let (reply, piece) = unsafe { (raw::one("reply", reply)?, Output::new("piece", piece, 1)?) };
        let poisoned = |_| Error::new(ErrorKind::Internal, "the reply has met a bug in quernel");
        let (progress, text) = &mut *reply.progress.lock().map_err(poisoned)?;
        let kind;
        (kind, *text) = loop {
            if reply.is_cancelled.load(Relaxed) || (reply.is_model_cancelled)() {
                progress.cancel();
            }
            match progress.step()? {
                Step::Reading { .. } | Step::Nothing => {}
                Step::End(reason) => break (PieceKind::End, reason.into()),
                Step::Event(event) => match quernel_session::spell(event) {
                    ("text", text) => break (PieceKind::Text, text),
                    ("reasoning", text) => break (PieceKind::Reasoning, text),
                    ("tool_call", call) => break (PieceKind::ToolCall, call),
                    _ => {}
                },
            }
        };
        let len = text.len();
        text.push('\0');
        piece.write(&[Piece { kind, text: text.as_ptr().cast(), len, tokens: progress.counts().generated }])
    })
}

/// Ends one reply within a step. Another thread, or a signal handler, may call it while the reply is read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_reply_cancel(reply: *const Reply) {
    // SAFETY: the header asks the caller for a valid pointer, or null.
    if let Some(reply) = unsafe { reply.as_ref() } {
        reply.is_cancelled.store(true, Relaxed);
    }
}

/// Frees a reply, ended or not, or nothing if it is null. No call may be using it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_reply_free(reply: *mut Reply) {
    // SAFETY: `quernel_model_chat` made it, and the caller gives it up.
    unsafe { free(reply) }
}
