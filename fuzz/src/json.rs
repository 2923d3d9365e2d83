//! Inputs that are a line of text and then JSON, and changes to them that keep the JSON well formed.

use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

use crate::{noise, pick};

#[rustfmt::skip]
const NUMBERS: [&str; 18] = [
    "0", "1", "-1", "2", "127", "128", "129", "0.5", "-0.0", "2e-38", "1e-320", "3e38", "1e308", "4294967295",
    "4294967296", "-9223372036854775808", "9223372036854775807", "18446744073709551615",
];

fn number(text: &str) -> Value {
    text.parse().unwrap()
}

/// The input that has this line and this JSON.
pub fn join_line((line, value): (String, Value)) -> Vec<u8> {
    format!("{line}\n{value}").into()
}

/// The first line, and the rest.
pub fn split_line(input: &[u8]) -> (&[u8], &[u8]) {
    let end = input.iter().position(|&byte| byte == b'\n').unwrap_or(input.len());
    (&input[..end], input.get(end + 1..).unwrap_or_default())
}

/// Every value within `root`, itself included: its pointer, and its key if it has one.
fn parts<'a>(root: &'a Value, pointer: &str, key: &'a str, found: &mut Vec<(String, &'a str, &'a Value)>) {
    found.push((pointer.into(), key, root));
    for (key, value) in root.as_object().into_iter().flatten() {
        parts(value, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), key, found);
    }
    for (index, value) in root.as_array().into_iter().flatten().enumerate() {
        parts(value, &format!("{pointer}/{index}"), "", found);
    }
}

/// Changes inputs by putting in parts of some examples. Changing bytes would rarely get past the JSON parser.
pub struct JsonMutator {
    /// Each with its key, or else an empty one.
    stock: Vec<(String, Value)>,
}

impl JsonMutator {
    /// With the parts of these `examples`, and values at the limits of their types.
    pub fn new(examples: impl IntoIterator<Item = Value>) -> Self {
        let limits = json!([null, true, false, "", "\u{0}\u{1b}é世😀", [], {}, NUMBERS.map(number)]);
        let (all, mut found) = (examples.into_iter().chain([limits]).collect(), Vec::new());
        parts(&all, "", "", &mut found);
        Self { stock: found[1..].iter().map(|&(_, key, value)| (key.into(), value.clone())).collect() }
    }

    /// For `fuzz_mutator!`.
    pub fn mutate(&self, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
        let mut bytes = noise(seed.into()).map(usize::from);
        let mut random = || bytes.by_ref().take(2).fold(0, |sum, byte| sum << 8 | byte);
        let (line, body) = split_line(&data[..size]);
        let changed = match (random() % 16, serde_json::from_slice::<Value>(body)) {
            (0, _) | (_, Err(_)) => return fuzzer_mutate(data, size, max_size),
            (1, _) => [&mutated(line)[..], b"\n", body].concat(),
            (_, Ok(mut root)) => {
                self.change(&mut root, &mut random);
                [line, b"\n", root.to_string().as_bytes()].concat()
            }
        };
        let Some(place) = data[..max_size].get_mut(..changed.len()) else { return size.min(max_size) };
        place.copy_from_slice(&changed);
        changed.len()
    }

    fn change(&self, root: &mut Value, random: &mut impl FnMut() -> usize) {
        let mut found = Vec::new();
        parts(root, "", "", &mut found);
        let (pointer, key, _) = &found[if random().is_multiple_of(4) { 0 } else { random() % found.len() }];
        let namesakes: Vec<_> = self.stock.iter().filter(|(other, _)| other == key).collect();
        let (pointer, (new_key, new)) = (pointer.clone(), pick(&self.stock, random()).clone());
        match (root.pointer_mut(&pointer).unwrap(), random() % 8) {
            (value, 0) if !pointer.is_empty() => *value = new,
            (value, 1 | 2) if !pointer.is_empty() && !namesakes.is_empty() => {
                *value = pick(&namesakes, random()).1.clone();
            }
            (Value::Object(members), 3) if !members.is_empty() => {
                let key = members.keys().nth(random() % members.len()).unwrap().clone();
                members.remove(&key);
            }
            (Value::Object(members), _) => _ = members.insert(new_key, new),
            (Value::Array(items), 3) if !items.is_empty() => _ = items.remove(random() % items.len()),
            (Value::Array(items), 4..7) if !items.is_empty() => items.push(pick(items, random()).clone()),
            (Value::Array(items), _) => items.push(new),
            (Value::String(text), _) => *text = String::from_utf8_lossy(&mutated(text.as_bytes())).into(),
            (Value::Bool(flag), _) => *flag ^= true,
            (value, 3 | 4) => *value = number(NUMBERS[random() % NUMBERS.len()]),
            (value, _) => *value = json!(random() % (1 << (random() % 10))),
        }
    }
}

fn mutated(bytes: &[u8]) -> Vec<u8> {
    let mut room = [bytes, &[0; 32]].concat();
    let len = fuzzer_mutate(&mut room, bytes.len(), bytes.len() + 32);
    room[..len].into()
}
