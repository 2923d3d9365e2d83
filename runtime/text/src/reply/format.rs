//! How to read and constrain the reply to one prompt.

use std::sync::Arc;

use quernel_base::error::TokenError;

use super::rules::{Calling, Rules, Thought};
use super::syntax::Syntax;
use crate::chat::ChatTemplate;
#[cfg(feature = "grammar")]
use crate::constraint::Constraint;
use crate::conversation::{Chat, Tool, ToolChoice};
use crate::generate::{Decoder, GenerateOptions, opening};
use crate::tokenizer::Tokenizer;

/// All that the replies to one prompt share. The default is for plain text.
#[derive(Clone, Debug, Default)]
pub struct ReplyFormat {
    pub(super) rules: Arc<Rules>,
    starts_text: bool,
    /// The bytes of the prompt's opening of reasoning, which the decoder repeats.
    pub(super) opening_len: usize,
    /// It takes the place of the caller's.
    #[cfg(feature = "grammar")]
    constraint: Option<Constraint>,
}

impl ReplyFormat {
    /// For the reply to `prompt`, which `template` made of `chat`.
    ///
    /// # Errors
    /// If the template's calls cannot be read, or the tools cannot be enforced as the chat asks.
    pub fn new(
        tokenizer: &Tokenizer,
        template: &ChatTemplate,
        chat: &Chat,
        prompt: &[u32],
        options: &GenerateOptions,
    ) -> Result<Self, TokenError> {
        let (source, opening) = (template.source_for(chat), opening(tokenizer, prompt));
        let begun = chat.messages.last().filter(|_| chat.continues_last).map_or("", |last| &last.content);
        let is_exact = has_constraint(options) && !chat.must_call();
        // Under a grammar, the model may open reasoning only if it was asked to.
        let is_asked = options.thinking.or(chat.variables.get("enable_thinking").and_then(|it| it.as_bool()));
        let may_open = begun.is_empty() && (is_asked == Some(true) || !is_exact && !chat.must_call());
        let is_known =
            |thought: &Thought| thought.open.token.is_some() || source.contains(thought.kind.close);
        let mut calling = calling(tokenizer, source, chat, prompt)?;
        if let Some(calling) = calling.as_mut().filter(|_| is_exact) {
            // Only its marker can tell a call from the caller's JSON.
            calling.may_be_bare = false;
        }
        let rules = Rules {
            thoughts: Thought::all(tokenizer).filter(|thought| may_open && is_known(thought)).collect(),
            open_thought: Thought::all(tokenizer).find(|it| match begun.trim() {
                "" => it.is_open_after(&opening),
                begun => is_known(it) && it.is_open_after(begun),
            }),
            continues: !begun.is_empty(),
            is_exact,
            calling,
        };
        if !cfg!(feature = "grammar")
            && rules.calling.is_some()
            && (chat.must_call() || chat.tools.iter().any(Tool::is_strict))
        {
            let reason = "a required, named or strict one needs the Cargo feature `grammar`".into();
            return Err(TokenError::InvalidTool { reason });
        }
        Ok(Self {
            #[cfg(feature = "grammar")]
            constraint: super::grammar::for_reply(tokenizer, chat, &rules, options.constraint.as_ref())?,
            rules: rules.into(),
            starts_text: !chat.continues_last,
            opening_len: if chat.continues_last { 0 } else { opening.len() },
        })
    }

    pub(super) fn decoder(
        &self,
        prompt: Vec<u32>,
        capacity: usize,
        options: &GenerateOptions,
    ) -> Result<Decoder, TokenError> {
        let start = if self.starts_text { Decoder::answer } else { Decoder::continuation };
        #[cfg(feature = "grammar")]
        if let Some(constraint) = &self.constraint {
            return start(prompt, capacity, &options.clone().constraint(constraint.clone()));
        }
        start(prompt, capacity, options)
    }
}

fn calling(
    tokenizer: &Tokenizer,
    source: &str,
    chat: &Chat,
    prompt: &[u32],
) -> Result<Option<Calling>, TokenError> {
    if chat.tools.is_empty() || chat.tool_choice == ToolChoice::None {
        return Ok(None);
    }
    let syntax = Syntax::of_template(source).ok_or_else(|| TokenError::InvalidTool {
        reason: "the chat template writes calls in none of the syntaxes that can be read: those of Qwen, Llama 3, \
            Gemma 4, LFM, Mistral and SmolLM3"
            .into(),
    })?;
    let is_single = !chat.parallel_tool_calls || matches!(chat.tool_choice, ToolChoice::Named(_));
    Ok(Some(Calling::new(tokenizer, syntax, &chat.tools, is_single, prompt)))
}

#[cfg(feature = "grammar")]
fn has_constraint(options: &GenerateOptions) -> bool {
    options.constraint.is_some()
}

#[cfg(not(feature = "grammar"))]
fn has_constraint(_: &GenerateOptions) -> bool {
    false
}
