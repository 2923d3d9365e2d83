//! Gives a conversation to a template, and makes sure of what comes back.

use std::cell::Cell;
use std::sync::Arc;

use minijinja::{Value, context};
use quernel_base::error::TokenError;

use super::budget::{Budget, IsCancelled};
use super::marks::{self, Rendered};
use super::program::Program;
use super::{ChatOptions, Message, Role, guarded};
use crate::tokenizer::Tokenizer;

/// Texts to put in the place of a message, to see whether that makes a difference.
const PROBES: [&str; 2] = ["Alpha", "zulu 22."];
/// A text that is part of no control token.
const HARMLESS: &str = "\u{f0000}";

pub(super) struct Renderer<'a> {
    pub(super) source: &'a str,
    pub(super) program: Program<'a>,
    pub(super) tokenizer: &'a Tokenizer,
    pub(super) options: ChatOptions,
    pub(super) is_cancelled: IsCancelled,
}

impl Renderer<'_> {
    pub(super) fn encode(&self, messages: &[Message]) -> Result<Vec<u32>, TokenError> {
        let rendered = self.render(messages)?;
        // All further renderings share one budget.
        let for_probes = self.budget(messages);
        if !ignores_messages(self.source)
            && let Some(role) = self.left_out(messages, &rendered, &for_probes)
        {
            return Err(leaves_out(role, &self.why_left_out(role)));
        }
        let (mut tokens, has_foreign_control) = self.tokens(&rendered);
        if has_foreign_control && self.loses_own_control(messages, &for_probes) {
            let reason =
                "it spells a control token in a way that cannot be told from a message's text".into();
            return Err(TokenError::TemplateFailed { reason });
        }
        if let Some(bos) = self.tokenizer.wanted_bos().filter(|bos| tokens.first() != Some(bos)) {
            tokens.insert(0, bos);
        }
        Ok(tokens)
    }

    pub(super) fn render(&self, messages: &[Message]) -> Result<Rendered, TokenError> {
        self.render_with(messages, &self.budget(messages), |index| &messages[index].content)
    }

    fn budget(&self, messages: &[Message]) -> Arc<Budget> {
        Arc::new(Budget::new(messages, self.is_cancelled.clone()))
    }

    /// Renders the roles of `messages`, with the text that `content` gives for each index.
    fn render_with<'a>(
        &self,
        messages: &[Message],
        budget: &Arc<Budget>,
        content: impl Fn(usize) -> &'a str,
    ) -> Result<Rendered, TokenError> {
        let spell = |token: Option<u32>| {
            token.map_or(Value::UNDEFINED, |token| {
                marks::mark(&marks::escape(&String::from_utf8_lossy(self.tokenizer.token_bytes(token))))
                    .into()
            })
        };
        let turns = messages.iter().enumerate().map(|(index, turn)| {
            context! { role => marks::mark(turn.role.name()), content => self.content(turn.role, content(index)) }
        });
        let variables = context! {
            messages => turns.collect::<Value>(),
            tools => (),
            documents => (),
            add_generation_prompt => self.options.generation_prompt,
            enable_thinking => self.options.thinking.map_or(Value::UNDEFINED, Value::from),
            bos_token => spell(self.tokenizer.bos()),
            eos_token => spell(self.tokenizer.eos()),
        };
        guarded(|| self.program.run(variables, budget))
            .map_err(|reason| TokenError::TemplateFailed { reason })
    }

    fn content(&self, role: Role, text: &str) -> Value {
        let mut text = marks::escape(text);
        // The model wrote these as tokens, and a reader was shown them.
        for marker in self.tokenizer.thinking_controls().filter(|_| role == Role::Assistant) {
            text = text.replace(marker, &marks::mark(marker)).into();
        }
        text.into()
    }

    /// The ids, and whether a control token was spelled but stayed text.
    fn tokens(&self, rendered: &Rendered) -> (Vec<u32>, bool) {
        let has_foreign_control = Cell::new(false);
        let tokens = self.tokenizer.encode_where(&rendered.text, |bytes| {
            let is_own = rendered.is_own(&bytes);
            has_foreign_control.set(has_foreign_control.get() || !is_own);
            is_own
        });
        (tokens, has_foreign_control.get())
    }

    /// Whether a control token lacks its marks even where no message has a part in it. The keys of a mapping
    /// have none, for one.
    fn loses_own_control(&self, messages: &[Message], budget: &Arc<Budget>) -> bool {
        self.render_with(messages, budget, |_| HARMLESS).is_ok_and(|rendered| self.tokens(&rendered).1)
    }

    /// The role of a message that must reach the model, but has no effect on what was rendered. Templates may
    /// leave out earlier turns.
    fn left_out(&self, messages: &[Message], rendered: &Rendered, budget: &Arc<Budget>) -> Option<Role> {
        let with_role = |role| {
            (0..messages.len()).filter(move |&index| {
                messages[index].role == role && !messages[index].content.trim().is_empty()
            })
        };
        // Some templates put the instructions with the question that is about to be answered.
        let mut system = with_role(Role::System).filter(|_| self.options.generation_prompt);
        let needed = [with_role(Role::User).next_back(), system.next(), system.next_back()];
        let is_left_out = |&index: &usize| {
            let text = messages[index].content.trim();
            let is_shown = rendered.foreign().any(|stretch| stretch.contains(text))
                && messages.iter().filter(|message| message.content.contains(text)).count() == 1;
            let makes_no_difference =
                |probe| {
                    self.render_with(messages, budget, |at| {
                        if at == index { probe } else { &messages[at].content }
                    })
                    .is_ok_and(|other| other.text == rendered.text)
                };
            !is_shown && PROBES.into_iter().all(makes_no_difference)
        };
        needed.into_iter().flatten().find(is_left_out).map(|index| messages[index].role)
    }

    fn why_left_out(&self, role: Role) -> String {
        let source = self.source.trim();
        let start: String = source.chars().take(40).collect();
        if source.starts_with("version https://git-lfs") {
            "it is a Git LFS pointer, and not the file that this stands for".into()
        } else if !has_tags(source) {
            format!("it is no Jinja template, but plain text that starts `{start}`")
        } else if role == Role::System {
            "it has no place for one there, so put that text in a question".into()
        } else {
            "it ignores the messages, or does not take their content as plain text".into()
        }
    }
}

pub(super) fn leaves_out(role: Role, cause: &str) -> TokenError {
    TokenError::TemplateFailed { reason: format!("it leaves out the {} message, since {cause}", role.name()) }
}

/// Whether `source` is Jinja that never names the messages. A program may render that on purpose.
pub(super) fn ignores_messages(source: &str) -> bool {
    has_tags(source) && !source.contains("messages")
}

fn has_tags(source: &str) -> bool {
    source.contains("{{") || source.contains("{%")
}
