//! Tools in prompts, replies as events, and the grammars of calls.

mod events;
mod generating;
mod grammars;
mod oracle;
mod prompts;
mod support;
