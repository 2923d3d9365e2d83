//! A session as a WebAssembly module. `lib/instance.js` is the other half.
//!
//! Each call takes its argument from the [`inbox`], and sends its result or its error to the [`host`]. A worker
//! hears of an abort only between calls, so an answer takes a call for each step.

mod host;
mod inbox;
mod threads;

use std::cell::{OnceCell, RefCell};

use quernel_session::api::{Event, LoadOptions, Model};
use quernel_session::{Error, ErrorKind, Reply, Result, Session, Step};
use serde_json::{Value, json};

use crate::host::Output;

/// A prompt is read this many tokens at a step, so that its progress shows and it can be stopped.
const BATCH: usize = 32;

thread_local! {
    /// An instance serves one model, since its memory can never shrink.
    static SESSION: OnceCell<Session> = const { OnceCell::new() };
    static FILE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static REPLY: RefCell<Option<Reply>> = const { RefCell::new(None) };
}

/// Prepares the instance for so many threads, of which the caller is the first.
#[unsafe(no_mangle)]
pub extern "C" fn start(threads: usize) {
    host::report_panics();
    threads::make_pool(threads - 1);
}

/// Sets the inbox aside as the model's file.
#[unsafe(no_mangle)]
pub extern "C" fn keep_file() {
    FILE.set(inbox::take());
}

/// Loads that file with a session's options, and sends what it is.
#[unsafe(no_mangle)]
pub extern "C" fn open() {
    host::send(threads::with_pool(|pool| {
        let mut options: Value = inbox::parse()?;
        options["batch"] = BATCH.into();
        let model = Model::load_in_place(FILE.take(), &LoadOptions::default().prepack(true), pool)?;
        let session = Session::new(model, options)?;
        Ok(SESSION.with(|slot| slot.get_or_init(|| session).describe().into()))
    }));
}

/// Sends the ids of a text.
#[unsafe(no_mangle)]
pub extern "C" fn tokenize() {
    serve(|session| Ok(json!(session.tokenize(&inbox::parse::<String>()?, false)?).into()));
}

/// Sends the text of some ids.
#[unsafe(no_mangle)]
pub extern "C" fn detokenize() {
    serve(|session| Ok(json!(session.detokenize(&inbox::parse::<Vec<u32>>()?)?).into()));
}

/// Sends a row of logits for each of some ids.
#[unsafe(no_mangle)]
pub extern "C" fn logits() {
    serve(|session| Ok(Output::Floats(session.logits(&inbox::parse::<Vec<u32>>()?, &|| false)?)));
}

/// Sends a vector for each of some texts, which come with whether to truncate them.
#[unsafe(no_mangle)]
pub extern "C" fn embed() {
    serve(|session| {
        let (texts, truncate): (Vec<String>, bool) = inbox::parse()?;
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        Ok(Output::Floats(session.embed(&texts, truncate, &|| false)?))
    });
}

/// Begins the answer to a request.
#[unsafe(no_mangle)]
pub extern "C" fn reply() {
    serve(|session| {
        REPLY.set(Some(session.reply(inbox::parse()?)?));
        Ok(Value::Null.into())
    });
}

/// Drops the answer, so that the next call can go on from its cache.
#[unsafe(no_mangle)]
pub extern "C" fn end_reply() {
    REPLY.set(None);
}

/// Advances the answer, and sends an event, or null if there is nothing to show yet.
#[unsafe(no_mangle)]
pub extern "C" fn step() {
    serve(|_| {
        REPLY.with_borrow_mut(|reply| {
            let reply = reply.as_mut().ok_or_else(|| out_of_turn("no answer is under way"))?;
            let (step, counts) = (reply.step()?, reply.counts());
            let tokens = counts.generated;
            Ok(Output::Json(match step {
                Step::Reading { read, prompt } => {
                    json!({ "type": "reading", "read": read, "prompt": prompt })
                }
                Step::Event(Event::Text(text)) => json!({ "type": "text", "text": text, "tokens": tokens }),
                Step::Event(Event::Reasoning(text)) => {
                    json!({ "type": "reasoning", "text": text, "tokens": tokens })
                }
                Step::End(reason) => {
                    json!({ "type": "end", "reason": reason, "prompt": counts.prompt, "tokens": tokens })
                }
                // The package offers the model no tools to call.
                Step::Event(_) | Step::Nothing => Value::Null,
            }))
        })
    });
}

fn serve(call: impl FnOnce(&Session) -> Result<Output>) {
    host::send(threads::with_pool(|_| {
        SESSION.with(|session| call(session.get().ok_or_else(|| out_of_turn("no model is loaded"))?))
    }));
}

fn out_of_turn(message: &str) -> Error {
    Error::new(ErrorKind::Internal, message)
}
