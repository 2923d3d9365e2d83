//! Checks and rewrites a template's source before minijinja reads it. Lines keep their numbers.
//!
//! minijinja works out constant expressions as it compiles, outside any budget. So that none is large, `'a'`
//! becomes `'a'.LITERAL` and `a * b` becomes `a * FACTOR * b`. Both are taken out of the program again.
//!
//! transformers' `generation` block, which only marks text, becomes a `with`.

use std::ops::Range;
use std::panic::catch_unwind;

use minijinja::machinery::{Token, tokenize};

use super::describe;

/// No name in a template may start so.
const RESERVED: &str = "quernel_";
pub(super) const LITERAL: &str = "quernel_literal";
pub(super) const FACTOR: &str = "quernel_factor";

const MAX_BYTES: usize = 1 << 20;
/// minijinja recurses once for each link of a chain of operators, and for each `elif`.
const MAX_TAG_TOKENS: usize = 600;
/// Of `elif`, and of `block`, for each of which it sets memory aside.
const MAX_BRANCHES: usize = 250;
/// minijinja refuses to nest deeper.
const MAX_BLOCKS: usize = 150;
/// A name is compared whenever it is looked up.
const MAX_NAME_BYTES: usize = 256;

/// A range of the source, and what replaces it.
type Edit = (Range<usize>, String);

pub(super) fn rewrite(source: &str) -> Result<String, String> {
    if source.len() > MAX_BYTES {
        return Err(format!("it has {} bytes, and the limit is {MAX_BYTES}", source.len()));
    }
    // As Jinja2 does.
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    // Where overflow is checked, the lexer panics as it reports an error past column 65,535.
    let tags =
        catch_unwind(|| tags(&source)).unwrap_or_else(|_| Err("syntax error in a long line".into()))?;
    for (statement, what) in [("elif", "`elif` branches"), ("block", "blocks")] {
        if tags.iter().filter(|tag| tag.statement() == statement).count() > MAX_BRANCHES {
            return Err(format!("it has more than {MAX_BRANCHES} {what}"));
        }
    }
    let (mut edits, mut blocks) = (Vec::new(), Blocks::default());
    for tag in &tags {
        tag.edit(&mut edits)?;
        blocks.follow(tag)?;
    }
    let mut rewritten = String::new();
    let mut copied = 0;
    for (range, text) in edits {
        rewritten += &source[copied..range.start];
        rewritten += &text;
        copied = range.end;
    }
    Ok(rewritten + &source[copied..])
}

/// The tags that are closed. The parser will refuse one that is not.
fn tags(source: &str) -> Result<Vec<Tag<'_>>, String> {
    let (mut tags, mut tokens, mut line) = (Vec::new(), Vec::new(), 1);
    for lexed in tokenize(source, false, Default::default(), Default::default()) {
        let (token, span) = lexed.map_err(|error| match error.line() {
            Some(_) => describe(&error),
            None => format!("{} (line {line})", describe(&error)),
        })?;
        line = span.end_line;
        let range = span.start_offset as usize..span.end_offset as usize;
        match token {
            Token::TemplateData(_) | Token::VariableStart | Token::BlockStart => {}
            Token::VariableEnd | Token::BlockEnd => {
                let is_statement = matches!(token, Token::BlockEnd);
                tags.push(Tag { source, is_statement, tokens: std::mem::take(&mut tokens) });
            }
            Token::Ident(name) if name.starts_with(RESERVED) || name.len() > MAX_NAME_BYTES => {
                return Err(format!("the name `{name:.40}` is reserved, or too long (line {line})"));
            }
            _ if tokens.len() < MAX_TAG_TOKENS => tokens.push(range),
            _ => return Err(format!("a tag has more than {MAX_TAG_TOKENS} tokens")),
        }
    }
    Ok(tags)
}

/// The statements that are open.
#[derive(Default)]
struct Blocks<'a>(Vec<&'a str>);

impl<'a> Blocks<'a> {
    fn follow(&mut self, tag: &Tag<'a>) -> Result<(), String> {
        match tag.statement() {
            "set" if tag.is_assignment() => {}
            word @ ("if" | "for" | "macro" | "call" | "block" | "with" | "generation" | "set" | "filter"
            | "autoescape") => self.0.push(word),
            "else" => {
                if let Some(word) = self.0.last_mut().filter(|word| **word == "for") {
                    *word = "for-else";
                }
            }
            // minijinja would leave the block between them open, and panic later.
            word @ ("break" | "continue") => {
                let innermost =
                    self.0.iter().rev().take(MAX_BLOCKS).find(|open| !["if", "for-else"].contains(open));
                if let Some(open) = innermost.filter(|open| **open != "for") {
                    return Err(format!("`{word}` within `{open}` is not supported"));
                }
            }
            word if word.starts_with("end") => _ = self.0.pop(),
            _ => {}
        }
        Ok(())
    }
}

/// What stands between `{{` and `}}`, or `{%` and `%}`.
struct Tag<'a> {
    source: &'a str,
    is_statement: bool,
    tokens: Vec<Range<usize>>,
}

impl<'a> Tag<'a> {
    fn token(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |range| &self.source[range.clone()])
    }

    fn statement(&self) -> &'a str {
        if self.is_statement { self.token(0) } else { "" }
    }

    /// Whether a `set` has a value. With a filter first, or no `=`, it captures a block instead.
    fn is_assignment(&self) -> bool {
        (0..self.tokens.len()).map(|index| self.token(index)).find(|token| ["=", "|"].contains(token))
            == Some("=")
    }

    /// Adds the tag's edits, in the order of their places.
    fn edit(&self, edits: &mut Vec<Edit>) -> Result<(), String> {
        match self.statement() {
            word @ ("include" | "import" | "from" | "extends") => {
                return Err(format!("it uses `{word}`, but there are no other templates"));
            }
            "generation" => edits.push((self.tokens[0].clone(), "with".into())),
            "endgeneration" => edits.push((self.tokens[0].clone(), "endwith".into())),
            _ => {}
        }
        let is_string = |index| self.token(index).starts_with(['"', '\'']);
        for (index, range) in self.tokens.iter().enumerate() {
            // Strings in a row are one literal, and a star that opens an argument spreads a list.
            if is_string(index) && !is_string(index + 1) {
                edits.push((range.end..range.end, format!(".{LITERAL} ")));
            } else if self.token(index) == "*" && index > 0 && !["(", ","].contains(&self.token(index - 1)) {
                edits.push((range.clone(), format!("* {FACTOR} * ")));
            }
        }
        Ok(())
    }
}
