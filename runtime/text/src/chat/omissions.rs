//! Finds what must reach the model, but is left out by a template.

use std::collections::HashSet;

use quernel_base::error::TokenError;

use super::marks::Rendered;
use crate::conversation::{Chat, Role, Tool};

/// Texts to put in the place of a message, to see whether that makes a difference.
const PROBES: [&str; 2] = ["Alpha", "zulu 22."];
/// With a number and an `x`, it stands for a tool's name or result.
const TAG: &str = "quernel_probe_";

/// Renders a changed chat, if the template takes it.
pub(super) type Render<'a> = &'a dyn Fn(&Chat) -> Option<Rendered>;

/// Templates may leave out earlier turns, but not the last question, the instructions, a tool or its result.
pub(super) fn check(
    source: &str,
    chat: &Chat,
    opens_turn: bool,
    rendered: &Rendered,
    render: Render,
) -> Result<(), TokenError> {
    if !ignores_messages(source)
        && let Some(role) = left_out(chat, opens_turn, rendered, render)
    {
        return Err(leaves_out(role, &why_left_out(source, role)));
    }
    check_tools(chat, render)
}

/// The role of a message that has no effect on what was rendered.
fn left_out(chat: &Chat, opens_turn: bool, rendered: &Rendered, render: Render) -> Option<Role> {
    let messages = &chat.messages;
    let with_role = |role| {
        (0..messages.len())
            .filter(move |&index| messages[index].role == role && !messages[index].content.trim().is_empty())
    };
    // Some templates put the instructions with the question that is about to be answered.
    let answers_question = opens_turn && messages.last().is_some_and(|last| last.role != Role::Tool);
    let mut system = with_role(Role::System).filter(|_| answers_question);
    let needed = [with_role(Role::User).next_back(), system.next(), system.next_back()];
    let is_left_out = |&index: &usize| {
        let text = messages[index].content.trim();
        // A tool's description could hold the same text.
        let is_shown = chat.tools.is_empty()
            && rendered.foreign().any(|stretch| stretch.contains(text))
            && messages.iter().filter(|message| message.content.contains(text)).count() == 1;
        let makes_no_difference = |probe: &str| {
            let mut other = chat.clone();
            other.messages[index].content = probe.into();
            render(&other).is_some_and(|other| other.text == rendered.text)
        };
        !is_shown && PROBES.into_iter().all(makes_no_difference)
    };
    needed.into_iter().flatten().find(is_left_out).map(|index| messages[index].role)
}

/// One rendering, with a tag for each result and each tool, shows which of them get through.
fn check_tools(chat: &Chat, render: Render) -> Result<(), TokenError> {
    let count = chat.messages.len();
    let results: Vec<_> = (0..count).filter(|&index| chat.messages[index].role == Role::Tool).collect();
    if results.is_empty() && chat.tools.is_empty() {
        return Ok(());
    }
    let (mut tagged, tag) = (chat.clone(), |number| format!("{TAG}{number}x"));
    for &index in &results {
        tagged.messages[index].content = tag(index);
    }
    for (index, tool) in tagged.tools.iter_mut().enumerate() {
        *tool = Tool::stand_in(&tag(count + index));
    }
    let Some(rendered) = render(&tagged) else { return Ok(()) };
    let numbers = rendered.text.split(TAG).skip(1).filter_map(|after| after.split_once('x')?.0.parse().ok());
    let shown: HashSet<usize> = numbers.collect();
    let missing_tool = chat.tools.iter().zip(count..).find(|(_, number)| !shown.contains(number));
    let reason = match (missing_tool, results.iter().find(|index| !shown.contains(index))) {
        (Some(_), _) if shown.iter().all(|&number| number < count) => "it ignores the tools".into(),
        (Some((tool, _)), _) => format!("it leaves out the tool `{}`", tool.name()),
        (None, Some(index)) => format!("it leaves out the tool's result in message {index}"),
        (None, None) => return Ok(()),
    };
    Err(TokenError::TemplateFailed { reason })
}

fn why_left_out(source: &str, role: Role) -> String {
    let source = source.trim();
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
