//! Any text as a model's reply, in every syntax. However it is cut into tokens, it gives the same events, and those
//! hold all of it. Calls that are well written come back as they were.
#![no_main]

use std::sync::LazyLock;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel::{
    Chat, ChatTemplate, Event, GenerateOptions, Message, Metadata, Reply, Sampling, Tokenizer, Tool,
};
use quernel_fuzz::{END, MARKERS, Syntax, file_of, pick, set_vocabulary};
use quernel_text::ReplyFormat;
use serde_json::{Map, Value, json};

static TEMPLATES: LazyLock<[ChatTemplate; Syntax::ALL.len()]> =
    LazyLock::new(|| Syntax::ALL.map(|syntax| ChatTemplate::new(&syntax.template()).unwrap()));

const THOUGHTS: [[&str; 2]; 3] =
    [["<think>", "</think>"], ["[THINK]", "[/THINK]"], ["<|channel>thought", "<channel|>"]];

/// In the text, this is dropped, and keeps the marker that it stands in from being a token.
const QUOTING: u8 = 0;

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    syntax: u8,
    /// The markers are control tokens, user-defined ones, or plain text.
    marker_type: u8,
    /// Whether the prompt has opened the reasoning.
    is_thinking: bool,
    lacks_tools: bool,
    takes_one_call: bool,
    /// Whether the reply runs into its limit, and does not end by itself.
    is_cut: bool,
    /// The tokens take these lengths in turn.
    lens: [u8; 4],
    /// If there are any, the reply is a call with each of these arguments, and not the text.
    calls: Vec<Vec<Argument>>,
    text: &'a [u8],
}

#[derive(Arbitrary, Debug)]
enum Argument {
    Null,
    Flag(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    Marker(String, u8, String),
    List(Vec<Self>),
    Object(Vec<Self>),
}

impl Argument {
    /// Its strings are those that `text` makes.
    fn value(&self, depth: usize, text: &dyn Fn(String) -> String) -> Value {
        match self {
            Self::Flag(flag) => json!(flag),
            Self::Integer(number) => json!(number),
            Self::Float(number) => json!(number),
            Self::Text(plain) => text(plain.clone()).into(),
            Self::Marker(before, marker, after) => {
                let all = [&MARKERS[..], &["</parameter>", "</function>", "<parameter=a>"]].concat();
                text(format!("{before}{}{after}", pick(&all, *marker))).into()
            }
            Self::List(items) if depth < 24 => items.iter().map(|item| item.value(depth + 1, text)).collect(),
            Self::Object(items) if depth < 24 => Self::members(items, depth + 1, text).into(),
            _ => Value::Null,
        }
    }

    /// The key of a string starts with `s`, by which the tool's schema knows it.
    fn members(items: &[Self], depth: usize, text: &dyn Fn(String) -> String) -> Map<String, Value> {
        let member = |(index, item): (usize, &Self)| {
            let value = item.value(depth, text);
            (format!("{}{index}", if value.is_string() { 's' } else { 'a' }), value)
        };
        items.iter().take(4).enumerate().map(member).collect()
    }
}

enum Piece<'a> {
    Marker(u32),
    Plain(&'a [u8]),
}

impl Case<'_> {
    fn marker_type(&self) -> Option<i32> {
        *pick(&[Some(3), Some(4), None], self.marker_type)
    }

    fn chat(&self) -> Chat {
        let tool = |name, parameters| {
            Tool::new(json!({"type": "function", "function": {"name": name, "parameters": parameters}}))
                .unwrap()
        };
        let text = json!({"type": "string"});
        let properties =
            json!({"s0": text, "s1": text, "s2": text, "s3": text, "n": {"$ref": "#/properties/n"}});
        let tools =
            vec![tool("f", json!({"type": "object", "properties": properties})), tool("now", Value::Null)];
        let chat = Chat::new([Message::user("?")]).parallel_tool_calls(!self.takes_one_call);
        if self.lacks_tools { chat } else { chat.tools(tools) }
    }

    fn pieces<'a>(&self, mut text: &'a [u8]) -> Vec<Piece<'a>> {
        // A control token that means nothing in this reply would be hidden.
        let example = pick(&Syntax::ALL, self.syntax).template();
        let is_token = |marker: &str| {
            let is_of_thought = THOUGHTS.as_flattened().iter().any(|it| it.starts_with(marker));
            self.marker_type().is_some() && (is_of_thought || !self.lacks_tools && example.contains(marker))
        };
        let marker_at = |text: &[u8]| {
            MARKERS.iter().position(|marker| text.starts_with(marker.as_bytes()) && is_token(marker))
        };
        let (mut pieces, mut lens) = (Vec::new(), self.lens.iter().cycle());
        while let [first, ..] = text {
            let most = text.len().min(1 + usize::from(*lens.next().unwrap()));
            let ends = |&at: &usize| text[at] == QUOTING || marker_at(&text[at..]).is_some();
            let len = marker_at(text).map_or((1..most).find(ends).unwrap_or(most), |it| MARKERS[it].len());
            // A token that is spelled like an end would be taken for one.
            let len = match text[..len] {
                [QUOTING, ..] => 1,
                [b'<' | b'[', .., b'>' | b']'] if marker_at(text).is_none() => 1,
                _ => len,
            };
            match marker_at(text) {
                Some(index) => pieces.push(Piece::Marker(END + 1 + index as u32)),
                None if *first == QUOTING => {}
                None => pieces.push(Piece::Plain(&text[..len])),
            }
            text = &text[len..];
        }
        pieces
    }

    /// The events of a reply that has these `tokens`, with neighbours of one kind joined.
    fn events(&self, tokenizer: &Tokenizer, tokens: &[u32]) -> Vec<Event> {
        let prompt = tokenizer.encode_with_controls(if self.is_thinking { "?<think>\n" } else { "?" });
        let options = GenerateOptions::default().sampling(Sampling::greedy()).draft(false);
        let options = options.max_tokens(tokens.len() + usize::from(!self.is_cut));
        let template = pick(&*TEMPLATES, self.syntax);
        let format = ReplyFormat::new(tokenizer, template, &self.chat(), &prompt, &options).unwrap();
        let (mut reply, mut events) = (Reply::new(&format, prompt, 1 << 20, &options).unwrap(), Vec::new());
        let mut script = tokens.iter().chain([&END]);
        while reply.decoder_mut().propose(tokenizer).is_some() {
            let mut logits = vec![0.0; tokenizer.vocab_size()];
            logits[*script.next().unwrap() as usize] = 1.0;
            reply.decoder_mut().accept(&logits).unwrap();
            while let Some(event) = reply.next_event(tokenizer) {
                assert!(!matches!(&event, Event::Text(text) | Event::Reasoning(text) if text.is_empty()));
                match (events.last_mut(), event) {
                    (Some(Event::Text(text)), Event::Text(more))
                    | (Some(Event::Reasoning(text)), Event::Reasoning(more)) => *text += &more,
                    (_, event) => events.push(event),
                }
            }
        }
        events
    }

    /// Reads `text` a byte at a time and in longer tokens.
    fn read(&self, text: &[u8]) -> Vec<Event> {
        let pieces = self.pieces(text);
        let plain: Vec<_> = pieces
            .iter()
            .filter_map(|piece| if let Piece::Plain(bytes) = piece { Some(*bytes) } else { None })
            .collect();
        let mut metadata = Metadata::new();
        let mut ids = (set_vocabulary(&mut metadata, self.marker_type(), &plain) - plain.len()) as u32..;
        let tokenizer = Tokenizer::from_file(&file_of(metadata).unwrap()).unwrap();
        let (mut short, mut long) = (Vec::new(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Marker(token) => [&mut short, &mut long].into_iter().for_each(|list| list.push(token)),
                Piece::Plain(bytes) => {
                    short.extend(bytes.iter().copied().map(u32::from));
                    long.extend(ids.next());
                }
            }
        }
        let events = self.events(&tokenizer, &short);
        assert_eq!(events, self.events(&tokenizer, &long));
        events
    }

    /// Apart from white space and the markers of reasoning, all of the text is in an event, in its order.
    fn check_nothing_is_lost(&self, events: &[Event]) {
        let shown: Vec<u8> = self.text.iter().copied().filter(|&byte| byte != QUOTING).collect();
        let has_calls = events.iter().any(|event| matches!(event, Event::ToolCall(_)));
        let dense = |text: &str| text.replace(|c: char| c.is_whitespace() || has_calls && c == ';', "");
        let (mut reasoning, mut between_calls) = (String::new(), vec![String::new()]);
        for (index, event) in events.iter().enumerate() {
            match event {
                Event::Reasoning(text) if index == 0 => reasoning = dense(text),
                Event::Text(text) => *between_calls.last_mut().unwrap() = dense(text),
                Event::ToolCall(_) => between_calls.push(String::new()),
                _ => panic!("reasoning comes late in {events:?}"),
            }
        }
        let whole = dense(&String::from_utf8_lossy(&shown));
        let whole = if self.is_thinking { format!("<think>{whole}") } else { whole };
        let after_thought = |[open, close]: [&str; 2]| {
            let rest = whole.strip_prefix(open)?.strip_prefix(&reasoning)?;
            rest.strip_prefix(close).or(rest.is_empty().then_some(rest))
        };
        let fits = |rest: &str| {
            let Some(rest) = rest.strip_prefix(&between_calls[0]) else { return false };
            let [_, middle @ .., last] = &between_calls[..] else { return rest.is_empty() };
            let starts_call = rest.starts_with('{') || MARKERS.iter().any(|marker| rest.starts_with(marker));
            let after_middle = middle.iter().try_fold(rest, |rest, text| Some(rest.split_once(text)?.1));
            starts_call && after_middle.is_some_and(|rest| rest.ends_with(last))
        };
        let mut answers =
            THOUGHTS.into_iter().filter_map(after_thought).chain(reasoning.is_empty().then_some(&*whole));
        assert!(answers.any(fits), "{events:?}");
    }

    fn check_calls_come_back(&self) {
        let syntax = *pick(&Syntax::ALL, self.syntax);
        // Two syntaxes have no way to write the end of a string within one.
        let text = |text: String| match text.replace(char::from(QUOTING), "") {
            text if syntax == Syntax::Gemma => text.replace("<|\"|>", "?"),
            text if syntax == Syntax::Xml => text.replace("</parameter>", "?"),
            text => text,
        };
        let calls: Vec<_> = self.calls.iter().map(|items| Argument::members(items, 1, &text)).collect();
        let written: String = calls.iter().map(|arguments| syntax.call("f", arguments)).collect();
        let events =
            self.read(format!("{}{written}", if self.is_thinking { "</think>" } else { "" }).as_bytes());
        let arguments = |event: &Event| match event {
            Event::ToolCall(call) => call.arguments.clone(),
            _ => panic!("{written:?} gives {events:?}"),
        };
        let count = if self.takes_one_call { 1 } else { calls.len() };
        assert_eq!(events.iter().map(arguments).collect::<Vec<_>>(), calls[..count], "{written:?}");
    }
}

fuzz_target!(|case: Case| {
    if !case.calls.is_empty() && !case.lacks_tools {
        return case.check_calls_come_back();
    }
    let events = case.read(case.text);
    case.check_nothing_is_lost(&events);
    for event in &events {
        let Event::ToolCall(call) = event else { continue };
        assert!(case.chat().tools.iter().any(|tool| tool.name() == call.name));
        assert!(call.id.len() == 9 && call.id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let text = json!(call.arguments).to_string();
        assert_eq!(serde_json::from_str::<Map<_, _>>(&text).unwrap(), call.arguments);
    }
});
