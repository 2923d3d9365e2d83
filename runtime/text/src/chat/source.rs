//! Rewrites a template's source before minijinja reads it. Lines keep their numbers.
//!
//! minijinja has no hook on its operators, so the ways in which a value can grow are routed through filters
//! that charge the budget: `a + b` becomes `a|metered + b|metered`, `a * b` becomes `(a)|times(b)`, a list
//! or map gets `.metered()`, a slice becomes a method, and what `set` stores is metered too. A body that can run many times
//! pays for its own length each time, since its text may be captured and so never reach the output.
//!
//! transformers' `generation` block, which only marks text, becomes a `with`.

use std::ops::Range;
use std::panic::catch_unwind;

use minijinja::machinery::{Token, tokenize};

use super::describe;

pub(super) const METERED: &str = "quernel_metered";
pub(super) const TIMES: &str = "quernel_times";
pub(super) const SLICE: &str = "quernel_slice";
pub(super) const SPEND: &str = "quernel_spend";

const MAX_BYTES: usize = 1 << 20;
/// minijinja recurses once for each link of a chain of operators, and for each `elif`.
const MAX_TAG_TOKENS: usize = 600;
const MAX_ELIFS: usize = 250;
/// minijinja refuses to nest deeper.
const MAX_BLOCKS: usize = 150;

/// Words that are neither an operand nor a part of one.
const KEYWORDS: [&str; 9] = ["and", "or", "not", "in", "is", "if", "elif", "else", "recursive"];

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
    if tags.iter().filter(|tag| tag.statement() == "elif").count() > MAX_ELIFS {
        return Err(format!("it has more than {MAX_ELIFS} `elif` branches"));
    }
    let (mut edits, mut blocks) = (Vec::new(), Blocks::default());
    for tag in &tags {
        tag.meter_containers(&mut edits);
        tag.edit(&mut edits)?;
        blocks.follow(tag, &mut edits)?;
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut rewritten = String::new();
    let mut copied = 0;
    for (range, text) in edits {
        rewritten += &source[copied..range.start.max(copied)];
        rewritten += &text;
        copied = range.end.max(copied);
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
                tags.push(Tag {
                    source,
                    is_statement,
                    tokens: std::mem::take(&mut tokens),
                    end: range.start,
                });
            }
            _ if tokens.len() < MAX_TAG_TOKENS => tokens.push(range),
            _ => return Err(format!("a tag has more than {MAX_TAG_TOKENS} tokens")),
        }
    }
    Ok(tags)
}

/// The statements that are open, and where the tag of each ends.
#[derive(Default)]
struct Blocks<'a>(Vec<(&'a str, usize)>);

impl<'a> Blocks<'a> {
    fn follow(&mut self, tag: &Tag<'a>, edits: &mut Vec<Edit>) -> Result<(), String> {
        match tag.statement() {
            "set" if tag.assignment().is_some() => {}
            word @ ("if" | "for" | "macro" | "call" | "block" | "with" | "generation" | "set" | "filter"
            | "autoescape") => self.0.push((word, tag.end)),
            "else" => {
                if let Some((word, _)) = self.0.last_mut().filter(|(word, _)| *word == "for") {
                    *word = "for-else";
                }
            }
            // minijinja would leave the block between them open, and panic later.
            word @ ("break" | "continue") => {
                let innermost =
                    self.0.iter().rev().take(MAX_BLOCKS).find(|(open, _)| !["if", "for-else"].contains(open));
                if let Some((open, _)) = innermost.filter(|(open, _)| *open != "for") {
                    return Err(format!("`{word}` within `{open}` is not supported"));
                }
            }
            word if word.starts_with("end") => {
                if let Some(("for" | "for-else" | "macro" | "call" | "block", start)) = self.0.pop() {
                    edits.push((
                        start..start,
                        format!(" %}}{{% if {}|{SPEND} %}}{{% endif ", tag.end - start),
                    ));
                }
            }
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
    end: usize,
}

impl<'a> Tag<'a> {
    fn token(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |range| &self.source[range.clone()])
    }

    fn statement(&self) -> &'a str {
        if self.is_statement { self.token(0) } else { "" }
    }

    /// Whether the token is a name or a literal.
    fn is_atom(&self, index: usize) -> bool {
        let token = self.token(index);
        token.starts_with(|c: char| c.is_alphanumeric() || "_\"'".contains(c))
            && !self.is_keyword(index)
            && !(self.is_statement && index == 0)
    }

    fn is_keyword(&self, index: usize) -> bool {
        KEYWORDS.contains(&self.token(index)) && (index == 0 || self.token(index - 1) != ".")
    }

    fn follows_operand(&self, index: usize) -> bool {
        index > 0 && (self.is_atom(index - 1) || nesting(self.token(index - 1)) < 0)
    }

    fn position(&self, tokens: &[&str]) -> Option<usize> {
        (0..self.tokens.len()).find(|&index| tokens.contains(&self.token(index)))
    }

    /// The `=` of a `set`. With a filter first, or no `=`, it captures a block instead.
    fn assignment(&self) -> Option<usize> {
        self.position(&["=", "|"]).filter(|&index| self.token(index) == "=")
    }

    /// Meters each list, tuple, map and slice. `[a, a]` costs little to make, but twice as much as `a` to read.
    fn meter_containers(&self, edits: &mut Vec<Edit>) {
        // Parentheses among the names that are assigned to make no tuple.
        let names_end = match self.statement() {
            "for" => self.position(&["in"]),
            "set" | "with" => self.position(&["="]),
            "call" => Some(2),
            _ => None,
        };
        // Each open bracket, whether a comma has stood directly within it, and the colons that have.
        let mut open: Vec<(usize, bool, Vec<usize>)> = Vec::new();
        for (index, range) in self.tokens.iter().enumerate() {
            match (self.token(index), open.last_mut()) {
                (token, _) if nesting(token) > 0 => open.push((index, false, Vec::new())),
                (",", Some((_, has_comma, _))) => *has_comma = true,
                (":", Some((_, _, colons))) => colons.push(index),
                (token, _) if nesting(token) < 0 => {
                    let Some((start, has_comma, colons)) = open.pop() else { continue };
                    match (token, self.follows_operand(start)) {
                        ("]", true) if colons.is_empty() || has_comma => {}
                        ("]", true) => self.call_slice(start, &colons, index, edits),
                        (")", is_call) if is_call || !has_comma || Some(start) < names_end => {}
                        _ => edits.push((range.end..range.end, format!(".{METERED}()"))),
                    }
                }
                _ => {}
            }
        }
    }

    /// Turns `[a:]` into `.slice(a, none)`.
    fn call_slice(&self, open: usize, colons: &[usize], close: usize, edits: &mut Vec<Edit>) {
        edits.push((self.tokens[open].clone(), format!(".{SLICE}(")));
        for (index, sign) in colons.iter().map(|&colon| (colon, ',')).chain([(close, ')')]) {
            let absent = if index - 1 == open || colons.contains(&(index - 1)) { "none" } else { "" };
            edits.push((self.tokens[index].clone(), format!("{absent}{sign}")));
        }
    }

    /// The last token of the operand that starts at `start`, with its subscripts, calls and filters.
    fn operand_end(&self, start: usize) -> usize {
        let mut depth = 0;
        let first = (start..).find(|&index| self.token(index) != "-").unwrap_or(start);
        let end = (first..self.tokens.len()).find(|&index| {
            let token = self.token(index);
            depth += nesting(token);
            let is_inside = depth > 0 || depth == 0 && nesting(token) < 0;
            !(is_inside || self.is_atom(index) || [".", "|", "**"].contains(&token))
        });
        end.unwrap_or(self.tokens.len()) - 1
    }

    /// The first token of the product or quotient that ends at `end`.
    fn product_start(&self, end: usize) -> usize {
        let mut depth = 0;
        let before = (0..=end).rev().find(|&index| {
            let token = self.token(index);
            depth -= nesting(token);
            let is_inside = depth > 0 || depth == 0 && nesting(token) > 0;
            !(is_inside || self.is_atom(index) || [".", "|", "**", "*", "/", "//", "%"].contains(&token))
        });
        before.map_or(0, |index| index + 1)
    }

    fn edit(&self, edits: &mut Vec<Edit>) -> Result<(), String> {
        let before =
            |index: usize, text: &str| (self.tokens[index].start..self.tokens[index].start, text.into());
        let after = |index: usize, text: String| (self.tokens[index].end..self.tokens[index].end, text);
        let first_edit = edits.len();
        for index in 1..self.tokens.len().saturating_sub(1) {
            let is_binary = self.follows_operand(index);
            match self.token(index) {
                // minijinja would take the keyword for a variable.
                sign @ ("+" | "~" | "*") if self.is_keyword(index - 1) => {
                    return Err(format!("`{sign}` follows `{}`", self.token(index - 1)));
                }
                "cycle"
                    if self.token(index + 1) == "(" && [")", "*", "**"].contains(&self.token(index + 2)) =>
                {
                    return Err("`cycle` needs its items written out".into());
                }
                "+" | "~" if is_binary => {
                    let ends = [index - 1, self.operand_end(index + 1)];
                    edits.extend(ends.map(|end| after(end, format!("|{METERED} "))));
                }
                "*" if is_binary => edits.extend([
                    before(self.product_start(index - 1), " ("),
                    (self.tokens[index].clone(), format!(")|{TIMES}(")),
                    after(self.operand_end(index + 1), ")".into()),
                ]),
                _ => {}
            }
        }
        match self.statement() {
            word @ ("include" | "import" | "from" | "extends") => {
                return Err(format!("it uses `{word}`, but there are no other templates"));
            }
            "generation" => edits.push((self.tokens[0].clone(), "with".into())),
            "endgeneration" => edits.push((self.tokens[0].clone(), "endwith".into())),
            "set" => {
                if let Some(sign) = self.assignment() {
                    // What goes into a namespace is metered as an item of a container, which it becomes.
                    let (open, close) = match self.position(&[".", "="]) == Some(sign) {
                        true => ("(", format!(")|{METERED} ")),
                        false => ("[(", format!(")|{METERED}].{METERED}()[0] ")),
                    };
                    // The opening goes before any other edit at its place.
                    edits.insert(first_edit, after(sign, open.into()));
                    edits.push(after(self.tokens.len() - 1, close));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn nesting(token: &str) -> isize {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}
