//! Calls that fill an array of the caller's: token ids, their text, logits, embeddings and scores.

use std::ffi::c_char;

use crate::model::Model;
use crate::outcome::{Outcome, guarded};
use crate::raw::{self, Output};

/// Gives the token ids of `text`, with no BOS. If `special`, what spells a control token is that token.
///
/// `*count` is their number, also when they do not fit. To ask only for that, pass null and 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_tokenize(
    model: *const Model,
    text: *const c_char,
    special: bool,
    ids: *mut u32,
    capacity: usize,
    count: *mut usize,
) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let (model, text, out, count) = unsafe {
            (
                raw::one("model", model)?,
                raw::text("text", text)?,
                Output::new("ids", ids, capacity)?,
                Output::new("count", count, 1)?,
            )
        };
        let tokens = model.session.tokenize(text, special)?;
        count.write(&[tokens.len()])?;
        if ids.is_null() { Ok(()) } else { out.write(&tokens) }
    })
}

/// Gives the text of `count` token ids, without control tokens, and a zero byte after it.
///
/// `*len` is its length without that byte, also when it does not fit. To ask only for that, pass null and 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_detokenize(
    model: *const Model,
    ids: *const u32,
    count: usize,
    text: *mut c_char,
    capacity: usize,
    len: *mut usize,
) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let (model, ids, out, len) = unsafe {
            (
                raw::one("model", model)?,
                raw::slice("ids", ids, count)?,
                Output::new("text", text.cast(), capacity)?,
                Output::new("len", len, 1)?,
            )
        };
        let decoded = model.session.detokenize(ids)?;
        len.write(&[decoded.len()])?;
        if text.is_null() { Ok(()) } else { out.write((decoded + "\0").as_bytes()) }
    })
}

/// Gives the logits that follow each of `count` token ids: `count` rows of the vocabulary's size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_logits(
    model: *const Model,
    ids: *const u32,
    count: usize,
    logits: *mut f32,
    capacity: usize,
) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let (model, ids, out) = unsafe {
            (
                raw::one("model", model)?,
                raw::slice("ids", ids, count)?,
                Output::new("logits", logits, capacity)?,
            )
        };
        out.check_room(count.saturating_mul(model.session.model().vocab_size()))?;
        out.write(&model.session.logits(ids, &model.watch())?)
    })
}

/// Gives the embeddings of `count` texts: `count` rows of the model's width.
///
/// A text that is too long is an error, or with `truncate` loses its end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_embed(
    model: *const Model,
    texts: *const *const c_char,
    count: usize,
    truncate: bool,
    vectors: *mut f32,
    capacity: usize,
) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let (model, texts, out) = unsafe {
            (raw::one("model", model)?, raw::texts(texts, count)?, Output::new("vectors", vectors, capacity)?)
        };
        out.check_room(count.saturating_mul(model.session.model().width()))?;
        out.write(&model.session.embed(&texts, truncate, &model.watch())?)
    })
}

/// Gives a cross-encoder's score for each of `count` texts: the higher, the better it answers `query`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_rerank(
    model: *const Model,
    query: *const c_char,
    texts: *const *const c_char,
    count: usize,
    truncate: bool,
    scores: *mut f32,
) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let (model, query, texts, out) = unsafe {
            (
                raw::one("model", model)?,
                raw::text("query", query)?,
                raw::texts(texts, count)?,
                Output::new("scores", scores, count)?,
            )
        };
        out.write(&model.session.rerank(query, &texts, truncate, &model.watch())?)
    })
}
