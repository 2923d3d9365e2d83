//! Constraints on each kind of vocabulary, with made-up logits in place of a model's.

use quernel::{Constraint, Decoder, GenerateOptions, Sampling, StopReason, TokenError, Tokenizer};
use serde_json::{Value, json};

use crate::{VOCABULARIES, id, load, load_with};

/// Models pad their rows.
const PADDING: usize = 45;

fn start(constraint: &Constraint, seed: u64) -> Decoder {
    let sampling = Sampling::default().temperature(1.0).top_k(0).top_p(1.0).min_p(0.0).seed(seed);
    let options = GenerateOptions::default().sampling(sampling).constraint(constraint.clone());
    Decoder::answer(vec![0], 400, &options).unwrap()
}

/// The text of a model that likes every token alike, but for those that it likes more.
fn finish(decoder: &mut Decoder, tokenizer: &Tokenizer, favourites: &[u32]) -> Result<String, TokenError> {
    let (mut logits, mut text) = (vec![0.0; tokenizer.vocab_size() + PADDING], String::new());
    favourites.iter().for_each(|&token| logits[token as usize] = 30.0);
    while let Some((_, wanted)) = decoder.propose(tokenizer) {
        (0..wanted).try_for_each(|_| decoder.accept(&logits))?;
        while let Some(piece) = decoder.next_text(tokenizer) {
            text.push_str(piece);
        }
    }
    Ok(text)
}

fn reply(tokenizer: &Tokenizer, constraint: &Constraint, seed: u64, favourites: &[u32]) -> String {
    let mut decoder = start(constraint, seed);
    let text = finish(&mut decoder, tokenizer, favourites).unwrap();
    assert!(
        matches!(decoder.stop_reason(), Some(StopReason::EndToken(end)) if tokenizer.is_end(end)),
        "{text}"
    );
    text
}

/// Whether a model that wants to write `text` may, and may end there.
fn permits(tokenizer: &Tokenizer, schema: &Value, text: &str) -> bool {
    let mut decoder = start(&Constraint::json_schema(tokenizer, &schema.to_string()).unwrap(), 0);
    let mut wishes = tokenizer.encode(text).into_iter().chain(tokenizer.eos());
    let mut written = String::new();
    while let Some(wish) = decoder.propose(tokenizer).and_then(|_| wishes.next()) {
        let mut logits = vec![0.0; tokenizer.vocab_size()];
        logits[wish as usize] = 99.0;
        decoder.accept(&logits).unwrap();
        written.extend(decoder.next_text(tokenizer));
    }
    written == text && matches!(decoder.stop_reason(), Some(StopReason::EndToken(_)))
}

#[track_caller]
fn assert_refused(outcome: Result<Constraint, TokenError>, phrase: &str) {
    let Err(TokenError::InvalidConstraint { reason }) = outcome else { panic!("{phrase}: not refused") };
    assert!(reason.contains(phrase) && reason.len() < 1000, "{phrase:?} in: {reason}");
}

#[test]
fn every_vocabulary_writes_just_what_is_allowed() {
    let choices = ["yes", " the", "é😀\"\\\n\x7f", "", "<think>"];
    let schema = json!({
        "type": "object", "required": ["name", "sizes"], "additionalProperties": false,
        "properties": {
            "name": {"type": "string", "maxLength": 5},
            "sizes": {"type": "array", "maxItems": 3, "items": {"type": "integer", "minimum": 3, "maximum": 12}},
        },
    });
    for name in VOCABULARIES {
        let tokenizer = &load(name);
        let choice = Constraint::choice(tokenizer, &choices).unwrap();
        let regex = Constraint::regex(tokenizer, r"^\d{3}/[a-c]$").unwrap();
        let json = Constraint::json_schema(tokenizer, &schema.to_string()).unwrap();
        for only in choices {
            assert_eq!(
                reply(tokenizer, &Constraint::choice(tokenizer, &[only]).unwrap(), 1, &[]),
                only,
                "{name}"
            );
        }
        for seed in 0..8 {
            let text = reply(tokenizer, &choice, seed, &[]);
            assert!(choices.contains(&&*text), "{name}: {text:?}");
            let text = reply(tokenizer, &regex, seed, &[]);
            assert!(matches!(text.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'/', b'a'..=b'c']));
            let text = reply(tokenizer, &json, seed, &[]);
            let value: Value = serde_json::from_str(&text).unwrap();
            assert!(text.starts_with('{') && text.ends_with('}'), "{name}: {text:?}");
            assert!(value["name"].as_str().unwrap().chars().count() <= 5, "{name}: {text}");
            assert!(
                value["sizes"].as_array().unwrap().iter().all(|it| (3..=12).contains(&it.as_i64().unwrap()))
            );
        }
    }
}

#[test]
fn an_answer_may_start_with_the_space_that_it_loses() {
    let tokenizer = &load("sentencepiece");
    let (spaced, constraint) = (id(tokenizer, " the"), Constraint::regex(tokenizer, "the the").unwrap());
    let mut decoder = start(&constraint, 0);
    assert_eq!(finish(&mut decoder, tokenizer, &[spaced]).unwrap(), "the the");
    assert_eq!(decoder.tokens(), [spaced; 2]);
}

#[test]
fn an_answer_may_start_with_a_spaced_token_that_is_named_by_id() {
    let tokenizer = &load("sentencepiece");
    let spaced = id(tokenizer, " the");
    for first in ["<[^1]>".into(), format!("<[{spaced}]>"), format!("(<[{spaced}]> | \" x\")")] {
        let constraint = Constraint::grammar(tokenizer, &format!("start: {first} \" the\"")).unwrap();
        let mut decoder = start(&constraint, 0);
        assert_eq!(finish(&mut decoder, tokenizer, &[spaced]).unwrap(), "the the", "{first}");
        assert_eq!(decoder.tokens(), [spaced; 2], "{first}");
    }
    // Text is still matched without the space.
    let constraint = Constraint::grammar(tokenizer, "start: \" the\" | <[1]> \" the\"").unwrap();
    assert_eq!(reply(tokenizer, &constraint, 0, &[spaced]), " the");
}

#[test]
fn an_end_token_in_a_range_comes_only_last() {
    let tokenizer = &load("sentencepiece");
    let end = id(tokenizer, "<|im_end|>");
    // The parser cannot undo a token of the second.
    for word in ["word: /a{3}/", "word[max_tokens=9]: /a{3}/"] {
        let lark = format!("start: word <[^1]>{{20}} \"b\" <[^1]>\n{word}");
        let mut decoder = start(&Constraint::grammar(tokenizer, &lark).unwrap(), 0);
        let text = finish(&mut decoder, tokenizer, &[end]).unwrap();
        assert!(text.starts_with("aaa") && text.ends_with('b'), "{text}");
        assert_eq!(decoder.tokens().last(), Some(&end));
    }
}

#[test]
fn markers_come_only_by_id_and_end_tokens_only_at_the_end() {
    let tokenizer = &load("sentencepiece");
    let markers = ["<s>", "<think>", "<|im_end|>"].map(|spelling| id(tokenizer, spelling));
    let [bos, think, end] = markers;
    for (lark, expected) in [
        ("start: /(?s).{12}/".into(), vec![]),
        (format!("start: <[{bos}]> /[a-z]/ <[{think}]> %json {{\"type\": \"null\"}}"), vec![bos, think]),
        (format!("start: \"a\" <[{end}]>"), vec![end]),
        (format!("start: (<[{end}]> | \"a\") \"b\""), vec![]),
    ] {
        let mut decoder = start(&Constraint::grammar(tokenizer, &lark).unwrap(), 0);
        finish(&mut decoder, tokenizer, &markers).unwrap();
        let found: Vec<u32> = decoder.tokens().iter().copied().filter(|it| markers.contains(it)).collect();
        assert_eq!(found, expected, "{lark}");
        assert!(matches!(decoder.stop_reason(), Some(StopReason::EndToken(_))), "{lark}");
    }
    assert_eq!(reply(tokenizer, &Constraint::regex(tokenizer, "x{3,}").unwrap(), 0, &[end]), "xxx");
}

#[test]
fn suppressed_tokens_stay_out_and_another_tokenizer_is_refused() {
    let usual = load("qwen2");
    let tokenizer = &load_with("qwen2", "suppress_tokens", &[id(&usual, "7")][..]).unwrap();
    let constraint = Constraint::regex(tokenizer, "[78]").unwrap();
    assert_eq!(reply(tokenizer, &constraint, 0, &[id(&usual, "7")]), "8");
    assert_refused(Constraint::regex(tokenizer, "7"), "no text");
    let error = finish(&mut start(&constraint, 0), &load("gemma4"), &[]).unwrap_err();
    assert!(error.to_string().contains("another tokenizer"), "{error}");
}

#[test]
fn schemas_are_enforced_in_full() {
    let tokenizer = &load("qwen2");
    let pet = |kind| json!({"type": "object", "properties": {"is": {"const": kind, "enum": [kind]}}, "required": ["is"]});
    let draft = "http://json-schema.org/draft-04/schema#";
    let blanks = format!("[1,{}2]", "\n ".repeat(3));
    for (schema, valid, invalid) in [
        (json!({"type": "array"}), "[\n  1, 2\n]", &*blanks),
        (json!({"pattern": r"^[\x00-\x7f][^\x00]\\a$"}), r#""a\n\\a""#, r#""aaa""#),
        (json!({"$schema": draft, "const": 1}), "1", "2"),
        (json!({"prefixItems": [{"type": "null"}], "additionalItems": true}), "[null]", "[1]"),
        (json!({"items": [true], "allOf": [true], "additionalItems": false}), "[1]", "[1,2]"),
        (json!({"properties": {"a": {"type": "null"}}}), r#"{"b":1}"#, r#"{"a":null,"\u0061":1}"#),
        (json!({"type": "string", "format": "date"}), r#""2024-02-29""#, r#""2023-02-29""#),
        (json!({"format": "date-time"}), r#""2000-02-29T23:59:59Z""#, r#""2000-02-29T10:00:60Z""#),
        (json!({"type": "integer", "format": "uint8"}), "255", "256"),
        (json!({"type": "integer", "minimum": 0, "maximum": i64::MAX}), "12345", "-1"),
        (json!({"$ref": "#/$defs/a~1b%20c", "$defs": {"a/b c": {"type": "null"}}}), "null", "1"),
        (json!({"type": "array", "items": {"$ref": "#"}, "uniqueItems": false}), "[[],[[]]]", "[[1]]"),
        (
            json!({"oneOf": [{"$ref": "#/$defs/a"}, {"$ref": "#/$defs/b"}], "$defs": {"a": pet("cat"), "b": pet("dog")}}),
            r#"{"is":"dog"}"#,
            r#"{"is":"cow"}"#,
        ),
    ] {
        assert!(permits(tokenizer, &schema, valid), "{schema} {valid}");
        assert!(!permits(tokenizer, &schema, invalid), "{schema} {invalid}");
    }
}

#[test]
fn what_cannot_be_enforced_is_refused_by_name() {
    let tokenizer = &load("qwen2");
    for (schema, phrase) in [
        (json!({"properties": {"a": {"uniqueItems": true}}}), "`uniqueItems` at `#/properties/a`"),
        (json!({"$schema": "http://json-schema.org/draft-04/schema#", "contains": {}}), "`contains`"),
        (json!({"oneOf": [{"type": "integer"}, {"minimum": 2}]}), "`oneOf`"),
        (json!({"type": "string", "format": "colour"}), "`format` at `#` is `colour`"),
        (json!({"type": "null", "x-guidance": {"lenient": true}}), "`x-guidance`"),
        (json!({"$ref": "other.json"}), "`$ref`"),
        (json!({"$ref": "#/$defs/none"}), "does not exist"),
        (json!({"$ref": "#"}), ""),
        (json!({"enum": ["a\u{1b}b"]}), "control character"),
        (json!({"pattern": r"[^\x00]a\u{1b}b"}), "control character"),
        (json!({"minProperties": 2}), "`minProperties`"),
        (json!({"const": 9_007_199_254_740_993u64}), "`const`"),
        (json!({"type": "integer", "minimum": 2, "maximum": 1}), "minimum"),
        (json!({"type": "string", "pattern": "(?=a)"}), "look-around"),
        (json!({"name": "person", "schema": {"type": "object"}}), "not a JSON schema"),
    ] {
        assert_refused(Constraint::json_schema(tokenizer, &schema.to_string()), phrase);
    }
    for (lark, phrase) in [
        (r#"start: "\"%json" /\/#/ %json {"not": {}}"#, "`not`"),
        (r#"start: %json {"x-guidance": {"coerce_one_of": true}}"#, "`coerce_one_of`"),
        ("start: <|im_end|>", "by its id"),
        ("start: <[99999]>", "too large"),
        ("start[temperature=2]: /a/", "`temperature`"),
        ("start: missing", "missing"),
    ] {
        assert_refused(Constraint::grammar(tokenizer, lark), phrase);
    }
    assert_refused(Constraint::json_schema(tokenizer, "{"), "not JSON");
    assert_refused(Constraint::regex(tokenizer, "a("), "unclosed group");
    assert_refused(Constraint::regex(tokenizer, "a\\"), "backslash");
    assert_refused(Constraint::choice(tokenizer, &[""; 0]), "empty");
}

/// Tests run on threads with 2 MiB of stack, as a server's tasks do.
#[test]
fn large_and_deep_sources_are_followed_or_refused() {
    let tokenizer = &load("qwen2");
    let chain = |links: usize, link: fn(Value) -> Value| {
        let step =
            |index: usize| (index.to_string(), link(json!({"$ref": format!("#/$defs/{}", index + 1)})));
        let steps = (0..links).map(step).chain([(links.to_string(), json!(true))]);
        Constraint::json_schema(
            tokenizer,
            &json!({"$ref": "#/$defs/0", "$defs": Value::from_iter(steps)}).to_string(),
        )
    };
    assert_refused(chain(5000, |next| next), "nested more than 64 deep");
    assert_refused(chain(30, |next| json!({"prefixItems": [next, next]})), "more than 100000 parts");
    assert_refused(Constraint::json_schema(tokenizer, &"[".repeat(100_000)), "recursion limit");
    assert_refused(
        Constraint::regex(tokenizer, &"a".repeat(Constraint::MAX_BYTES + 1)),
        "more than 1048576 bytes",
    );
    assert_refused(
        Constraint::grammar(tokenizer, &format!("start: {}/a/", "~".repeat(20_000))),
        "more than 10000",
    );

    for name in ["r", "T"] {
        let rules: String =
            (0..4900).map(|n| format!("{name}{n}: \"a\" | \"b\" ({name}{})\n", n + 1)).collect();
        let lark = format!("start: {name}0\n{rules}{name}4900: \"a\"");
        assert!(reply(tokenizer, &Constraint::grammar(tokenizer, &lark).unwrap(), 0, &[]).ends_with('a'));
    }
}
