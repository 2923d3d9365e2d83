//! Output that fits a JSON schema, a regular expression, a grammar or a list of choices. See
//! `docs/json-and-tools.md`.

mod cursor;
mod follower;
mod keywords;
mod lark;
mod lookahead;
mod schema;

use std::fmt;
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use quernel_base::error::TokenError;
use serde_json::Value;

use self::cursor::{Cursor, guarded};
use self::follower::Follower;
pub(crate) use self::keywords::checked as checked_keyword;
pub(crate) use self::lark::{literal, regex};
use crate::guide::Guide;
use crate::tokenizer::Tokenizer;

/// llguidance recurses once for each rule, group or property, so it compiles on a thread with room for as many as
/// the limits allow. Only the pages that it touches take memory.
const STACK_BYTES: usize = 256 << 20;

/// What a reply must look like, compiled for one tokenizer. It is cheap to clone, and serves any number of replies.
///
/// ```no_run
/// # mod quernel { pub use quernel_engine::ModelFile; pub use quernel_text::*; }
/// # fn main() -> Result<(), Box<dyn core::error::Error>> {
/// # let tokenizer = quernel::Tokenizer::from_file(&quernel::ModelFile::open("model.gguf")?)?;
/// let schema = r#"{"type": "array", "items": {"type": "string"}, "maxItems": 3}"#;
/// let constraint = quernel::Constraint::json_schema(&tokenizer, schema)?;
/// let options = quernel::GenerateOptions::default().constraint(constraint);
/// # Ok(()) }
/// ```
///
/// Each constructor fails with [`TokenError::InvalidConstraint`] if its source is malformed, passes a limit, or
/// asks for something that cannot be enforced.
#[derive(Clone)]
pub struct Constraint(Arc<Compiled>);

struct Compiled {
    start: Cursor,
    rule: String,
}

impl Constraint {
    /// The most bytes in a schema, a pattern, a grammar or all the choices.
    pub const MAX_BYTES: usize = 1 << 20;

    /// JSON that is valid by this schema.
    pub fn json_schema(tokenizer: &Tokenizer, schema: &str) -> Result<Self, TokenError> {
        Self::compile(tokenizer, schema.len(), || {
            let schema: Value =
                serde_json::from_str(schema).map_err(|error| format!("the schema is not JSON: {error}"))?;
            Ok((TopLevelGrammar::from_json_schema(schema::enforceable(&schema)?), format!("%json {schema}")))
        })
    }

    /// Text that this regular expression matches whole. The syntax is that of the crate `regex`, but `\d` and `\w`
    /// are ASCII.
    pub fn regex(tokenizer: &Tokenizer, pattern: &str) -> Result<Self, TokenError> {
        Self::compile(tokenizer, pattern.len(), || Ok(of_terminal(&lark::regex(pattern)?)))
    }

    /// Text of this grammar, in llguidance's dialect of Lark. `%json` embeds a schema, and `<[id]>` names a token.
    pub fn grammar(tokenizer: &Tokenizer, lark: &str) -> Result<Self, TokenError> {
        Self::compile(tokenizer, lark.len(), || {
            Ok((TopLevelGrammar::from_lark(lark::checked(lark)?), lark::nested(lark)))
        })
    }

    /// Exactly one of these texts.
    pub fn choice(tokenizer: &Tokenizer, choices: &[impl AsRef<str>]) -> Result<Self, TokenError> {
        let choices: Vec<&str> = choices.iter().map(AsRef::as_ref).collect();
        let bytes = choices.iter().map(|choice| choice.len().max(1)).sum();
        Self::compile(tokenizer, bytes, || match &*choices {
            [] => Err("the list of choices is empty".into()),
            _ => Ok(of_terminal(&choices.iter().map(|it| lark::literal(it)).collect::<Vec<_>>().join(" | "))),
        })
    }

    /// An expression for the same texts, to stand in a rule of a larger [`grammar`](Self::grammar).
    pub(crate) fn lark_rule(&self) -> &str {
        &self.0.rule
    }

    /// Starts to follow a reply. One that `starts_text` loses the space that SentencePiece puts in front of it.
    pub(crate) fn guide(&self, starts_text: bool) -> Box<dyn Guide> {
        Box::new(Follower::new(self.0.start.for_reply(starts_text)))
    }

    /// `translate` gives the grammar and the [`lark_rule`](Self::lark_rule) of a source of so many `bytes`.
    fn compile(
        tokenizer: &Tokenizer,
        bytes: usize,
        translate: impl FnOnce() -> Result<(TopLevelGrammar, String), String> + Send,
    ) -> Result<Self, TokenError> {
        if bytes > Self::MAX_BYTES {
            return Err(invalid(format!("it has more than {} bytes", Self::MAX_BYTES)));
        }
        let compile = || {
            let (grammar, rule) = translate()?;
            Ok(Compiled { start: Cursor::new(tokenizer.trie()?, grammar)?, rule })
        };
        let compiled = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let thread = thread.spawn_scoped(scope, || guarded(compile));
            let thread = thread.map_err(|error| format!("there is no thread to compile it on: {error}"))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        compiled.map(|compiled| Self(Arc::new(compiled))).map_err(invalid)
    }
}

/// As one terminal, it is matched by the lexer alone.
fn of_terminal(expression: &str) -> (TopLevelGrammar, String) {
    let lark = format!("start: TEXT\nTEXT: {expression}");
    let rule = lark::nested(&lark);
    (TopLevelGrammar::from_lark(lark), rule)
}

fn invalid(reason: String) -> TokenError {
    /// llguidance's messages may quote all of the source.
    const MOST_CHARACTERS: usize = 400;
    let mut words = reason.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = words.char_indices().nth(MOST_CHARACTERS) {
        words.replace_range(end.., "...");
    }
    TokenError::InvalidConstraint { reason: words }
}

/// Constraints are equal if they have the same source and the same tokenizer.
impl PartialEq for Constraint {
    fn eq(&self, other: &Self) -> bool {
        self.lark_rule() == other.lark_rule() && std::ptr::eq(self.0.start.trie(), other.0.start.trie())
    }
}

impl fmt::Debug for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Constraint").field(&self.lark_rule()).finish()
    }
}
