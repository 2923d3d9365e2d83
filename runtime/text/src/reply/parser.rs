//! Splits the text of a reply into events as it comes.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;

use super::calls;
use super::event::Event;
use super::extent::{End, Extent};
use super::rules::{Calling, Rules, Thought};
use super::unread::{Seen, Unread};
use crate::conversation::ToolCall;

#[derive(Debug)]
enum State {
    /// Reasoning may yet open.
    Start,
    Reasoning(Thought),
    /// What is left of the gap after reasoning.
    Gap(&'static str),
    Text,
    Call(Extent),
    Done,
}

#[derive(Debug)]
pub(super) struct Parser {
    rules: Arc<Rules>,
    state: State,
    unread: Unread,
    /// White space that is dropped if a marker follows it.
    blanks: String,
    /// Whether white space is dropped until something else comes.
    trims: bool,
    /// Whether there has been text: at all, and since the last call.
    has_text: bool,
    has_new_text: bool,
    calls: usize,
    /// Whether the model or a stop string ended the reply, so that a call may lack its closing marker.
    has_ended_well: bool,
    events: VecDeque<Event>,
}

impl Parser {
    pub(super) fn new(rules: Arc<Rules>) -> Self {
        Self {
            state: match &rules.open_thought {
                Some(thought) => State::Reasoning(thought.clone()),
                None if rules.thoughts.is_empty() => State::Text,
                None => State::Start,
            },
            unread: Unread::default(),
            blanks: String::new(),
            trims: rules.open_thought.is_some() && !rules.continues,
            has_text: false,
            has_new_text: false,
            calls: 0,
            has_ended_well: false,
            events: VecDeque::new(),
            rules,
        }
    }

    pub(super) fn push(&mut self, text: &str, marker_starts: Vec<usize>) {
        self.unread.push(text, marker_starts);
        let rules = self.rules.clone();
        while let Some(next) = self.step(&rules) {
            self.state = next;
        }
    }

    /// Releases all that was held back.
    pub(super) fn finish(&mut self, has_ended_well: bool) {
        (self.unread.is_whole, self.has_ended_well) = (true, has_ended_well);
        self.push("", Vec::new());
        let ends_with_call = self.calls > 0 && !self.has_new_text;
        if matches!(self.state, State::Text) && !ends_with_call {
            self.release_blanks();
        }
        self.state = State::Done;
    }

    pub(super) fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Whether it takes no more text.
    pub(super) fn is_done(&self) -> bool {
        matches!(self.state, State::Done)
    }

    /// Reads as far as the next state, or gives `None` if it needs more text.
    fn step(&mut self, rules: &Rules) -> Option<State> {
        match &mut self.state {
            State::Start => self.start(rules),
            State::Reasoning(thought) => {
                let thought = thought.clone();
                self.reasoning(&thought, rules.is_exact)
            }
            &mut State::Gap(gap) => match self.unread.sees_text(gap, 0) {
                Seen::Maybe => None,
                seen => {
                    self.unread.take(if seen == Seen::Yes { gap.len() } else { 0 });
                    Some(State::Text)
                }
            },
            State::Text => self.text(rules),
            State::Call(extent) => {
                let (calling, start) = (rules.calling.as_ref()?, extent.start);
                let parse = |end| calls::parse(calling, &self.unread, start..end, self.calls);
                let (calls, len) = loop {
                    match extent.find_end(&self.unread, calling) {
                        Some(End::Closed(end, len)) => break (parse(end), len),
                        Some(End::Possible(end, len)) => {
                            if let Some(calls) = parse(end) {
                                break (Some(calls), len);
                            }
                        }
                        Some(End::Interrupted(len)) => break (parse(len), len),
                        None if !self.unread.is_whole => return None,
                        None => {
                            let len = self.unread.text.len();
                            break (self.has_ended_well.then_some(len).and_then(parse), len);
                        }
                    }
                };
                Some(self.end_call(calling, calls, len))
            }
            State::Done => None,
        }
    }

    fn start(&mut self, rules: &Rules) -> Option<State> {
        self.hold_blanks(char::is_whitespace);
        if self.unread.text.is_empty() && !self.unread.is_whole {
            return None;
        }
        let mut sightings =
            rules.thoughts.iter().map(|thought| (thought, self.unread.sees(&thought.open, 0)));
        match sightings.find(|&(_, seen)| seen != Seen::No) {
            Some((thought, Seen::Yes)) => {
                self.unread.take(thought.open.spelling.len());
                self.trims = true;
                Some(State::Reasoning(thought.clone()))
            }
            Some(_) => None,
            None => Some(State::Text),
        }
    }

    fn reasoning(&mut self, thought: &Thought, is_exact: bool) -> Option<State> {
        let (len, is_closed) = self.unread.find(&thought.close);
        if let Some(text) = self.take_words(len) {
            self.events.push_back(Event::Reasoning(text));
        }
        is_closed.then(|| {
            self.unread.take(thought.close.spelling.len());
            self.blanks.clear();
            self.trims = !is_exact;
            State::Gap(thought.kind.gap)
        })
    }

    fn text(&mut self, rules: &Rules) -> Option<State> {
        let Some(calling) = rules.calling.as_ref().filter(|_| !(rules.is_exact && self.has_text)) else {
            self.show(self.unread.text.len());
            self.release_blanks();
            return None;
        };
        if !self.has_new_text {
            // Llama parts its calls with semicolons.
            let follows_bare_call = calling.may_be_bare && self.calls > 0;
            self.hold_blanks(|c| c.is_whitespace() || follows_bare_call && c == ';');
            if calling.may_be_bare && self.unread.text.starts_with('{') {
                return Some(State::Call(Extent::new(0)));
            }
        }
        let (len, is_opened) = self.unread.find(&calling.open);
        self.show(len);
        if rules.is_exact && self.has_text {
            return Some(State::Text);
        }
        is_opened.then(|| State::Call(Extent::new(calling.open.spelling.len())))
    }

    /// Takes the next `len` bytes as these `calls`, or else as text.
    fn end_call(&mut self, calling: &Calling, calls: Option<Vec<ToolCall>>, len: usize) -> State {
        let Some(mut calls) = calls else {
            self.show(len);
            return State::Text;
        };
        calls.truncate(if calling.is_single { 1 } else { calls.len() });
        self.unread.take(len);
        self.blanks.clear();
        (self.trims, self.has_new_text) = (!self.has_text, false);
        self.calls += calls.len();
        self.events.extend(calls.into_iter().map(Event::ToolCall));
        if calling.is_single { State::Done } else { State::Text }
    }

    /// Makes text of the next `len` bytes.
    fn show(&mut self, len: usize) {
        if let Some(text) = self.take_words(len) {
            (self.has_text, self.has_new_text) = (true, true);
            self.events.push_back(Event::Text(text));
        }
    }

    /// Takes `len` bytes, and gives them after the blanks that were held, but without those at their end.
    fn take_words(&mut self, len: usize) -> Option<String> {
        let text = self.unread.take(len);
        let (words, blanks) = text.split_at(text.trim_end().len());
        let words = (!words.is_empty()).then(|| match (take(&mut self.blanks), take(&mut self.trims)) {
            (_, true) => words.trim_start().into(),
            (before, false) => before + words,
        });
        self.blanks += blanks;
        words
    }

    fn hold_blanks(&mut self, is_blank: impl Fn(char) -> bool) {
        let len = self.unread.text.len() - self.unread.text.trim_start_matches(is_blank).len();
        self.blanks += &self.unread.take(len);
    }

    fn release_blanks(&mut self) {
        let blanks = take(&mut self.blanks);
        match self.events.back_mut() {
            _ if blanks.is_empty() || self.trims => {}
            Some(Event::Text(text)) => *text += &blanks,
            _ => self.events.push_back(Event::Text(blanks)),
        }
    }
}
