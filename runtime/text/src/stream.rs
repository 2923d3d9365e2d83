//! Tokens to text as they are generated.

use core::ops::Range;

use quernel_base::prelude::*;

use crate::tokenizer::Tokenizer;

/// Turns tokens into pieces of text that are safe to show: whole characters, and no part of a stop string.
#[derive(Clone, Debug)]
pub(crate) struct TextStream {
    stops: Vec<String>,
    /// The bytes of an unfinished character.
    partial: Vec<u8>,
    /// The piece that was returned last, then text that may be the start of a stop string.
    text: String,
    returned: usize,
    /// Where `text` spells control tokens, which only stop strings may see.
    hidden: Vec<Range<usize>>,
    at_start: bool,
    stopped_by: Option<usize>,
    /// Tokens that are shown whatever their kind, and whose places are noted.
    markers: Vec<u32>,
    /// Where those start in all the text that is shown, and how long that is with what is held back.
    marker_starts: Vec<usize>,
    shown_len: usize,
}

/// Room for any usual token, so that the buffers do not grow.
const ROOM: usize = 1024;

impl TextStream {
    /// A stream that ends before the first of `stops`; empty ones are ignored.
    ///
    /// `starts_text` is true for a chat answer, which loses the space that SentencePiece puts in front of a
    /// text, and false for the continuation of a prompt, which keeps it.
    pub(crate) fn new(stops: &[impl AsRef<str>], starts_text: bool) -> Self {
        let stops: Vec<String> = stops.iter().map(|stop| stop.as_ref().to_owned()).collect();
        let longest_stop = stops.iter().map(String::len).max().unwrap_or(0);
        Self {
            stops,
            partial: Vec::with_capacity(ROOM),
            text: String::with_capacity(ROOM + longest_stop),
            returned: 0,
            hidden: Vec::with_capacity(longest_stop),
            at_start: starts_text,
            stopped_by: None,
            markers: Vec::new(),
            marker_starts: Vec::new(),
            shown_len: 0,
        }
    }

    /// Takes the next token and returns the text that can now be shown, which may be none.
    pub(crate) fn push(&mut self, tokenizer: &Tokenizer, token: u32) -> &str {
        if self.markers.contains(&token) {
            self.append(&[], true);
            self.marker_starts.push(self.shown_len);
            self.at_start = false;
            return self.advance(tokenizer.token_bytes(token), "", false);
        }
        let mut bytes = tokenizer.shown_bytes(token);
        if bytes.is_empty()
            && let Ok(spelling) = str::from_utf8(tokenizer.token_bytes(token))
            && !spelling.is_empty()
            && self.stops.iter().any(|stop| stop.contains(spelling))
        {
            return self.advance(&[], spelling, false);
        }
        if !bytes.is_empty() && core::mem::take(&mut self.at_start) && tokenizer.has_space_prefix() {
            bytes = bytes.strip_prefix(b" ").unwrap_or(bytes);
        }
        self.advance(bytes, "", false)
    }

    /// Returns the text that was held back. An unfinished character becomes U+FFFD.
    pub(crate) fn finish(&mut self) -> &str {
        self.advance(&[], "", true)
    }

    /// The index of the stop string that was met, after which the stream returns nothing.
    pub(crate) fn stopped_by(&self) -> Option<usize> {
        self.stopped_by
    }

    /// Shows these tokens from now on, and notes where, so that a reader can tell them from their spelling.
    #[cfg(feature = "std")]
    pub(crate) fn watch(&mut self, markers: Vec<u32>) {
        self.markers = markers;
    }

    /// Where watched tokens start in all the text, if that was not yet told. Their text may still be held back.
    #[cfg(feature = "std")]
    pub(crate) fn new_marker_starts(&mut self) -> Vec<usize> {
        core::mem::take(&mut self.marker_starts)
    }

    fn advance(&mut self, bytes: &[u8], hidden: &str, is_last: bool) -> &str {
        if self.stopped_by.is_some() {
            return "";
        }
        self.remove(0..self.returned);
        self.append(bytes, is_last);
        if !hidden.is_empty() {
            self.hidden.push(self.text.len()..self.text.len() + hidden.len());
            self.text.push_str(hidden);
        }
        let stops = self.stops.iter().enumerate().filter(|(_, stop)| !stop.is_empty());
        let first_stop = stops.filter_map(|(index, stop)| Some((self.text.find(stop)?, index))).min();
        self.stopped_by = first_stop.map(|(_, index)| index);
        self.returned = match first_stop {
            Some((start, _)) => start,
            None if is_last => self.text.len(),
            None => self.possible_stop().unwrap_or(self.text.len()),
        };
        while self.hidden.first().is_some_and(|range| range.start < self.returned) {
            let range = self.hidden.remove(0);
            self.returned -= range.end.min(self.returned) - range.start;
            self.remove(range);
        }
        &self.text[..self.returned]
    }

    /// Removes text that comes before all that is hidden.
    fn remove(&mut self, range: Range<usize>) {
        for hidden in &mut self.hidden {
            *hidden = hidden.start - range.len()..hidden.end - range.len();
        }
        self.text.drain(range);
    }

    /// Moves whole characters to `text`, exactly as `String::from_utf8_lossy` reads them.
    fn append(&mut self, bytes: &[u8], is_last: bool) {
        self.partial.extend_from_slice(bytes);
        let (mut read, len_before) = (0, self.text.len());
        for chunk in self.partial.utf8_chunks() {
            self.text.push_str(chunk.valid());
            read += chunk.valid().len();
            match str::from_utf8(&self.partial[read..]) {
                Err(error) if is_last || error.error_len().is_some() => {
                    self.text.push(char::REPLACEMENT_CHARACTER);
                    read += chunk.invalid().len();
                }
                _ => break,
            }
        }
        self.partial.drain(..read);
        self.shown_len += self.text.len() - len_before;
    }

    /// Where the longest end of the text that begins a stop string starts.
    fn possible_stop(&self) -> Option<usize> {
        let mut starts = self.text.char_indices().map(|(start, _)| start);
        starts.find(|&start| self.stops.iter().any(|stop| stop.starts_with(&self.text[start..])))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pieces(stops: &[&str], tokens: &[&[u8]]) -> (Vec<String>, Option<usize>) {
        let mut stream = TextStream::new(stops, false);
        let mut pieces: Vec<_> =
            tokens.iter().map(|bytes| stream.advance(bytes, "", false).to_owned()).collect();
        pieces.push(stream.finish().to_owned());
        (pieces, stream.stopped_by())
    }

    #[test]
    fn a_split_character_comes_out_whole() {
        let (pieces, _) = pieces(&[], &[b"a\xf0\x9f", b"\x98", b"\x80b", b"\xff", b"\xe5"]);
        assert_eq!(pieces, ["a", "", "😀b", "\u{fffd}", "", "\u{fffd}"]);
    }

    #[test]
    fn a_split_stop_string_does_not_leak() {
        let (pieces, stop) = pieces(&["", "never", "\nUser:"], &[b"Hi.\n", b"Us", b"er: more", b"and more"]);
        assert_eq!(pieces, ["Hi.", "", "", "", ""]);
        assert_eq!(stop, Some(2));
    }

    #[test]
    fn held_text_is_released_by_a_mismatch_or_the_end() {
        let (pieces, stop) = pieces(&["END"], &[b"an E", b"N", b"TRY", b" EN"]);
        assert_eq!(pieces, ["an ", "", "ENTRY", " ", "EN"]);
        assert_eq!(stop, None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_cutting_gives_the_text_before_the_stop(
            bytes in prop::collection::vec(prop::sample::select(&b"aab\xc3\xa9\xf0\x9f\x80"[..]), 0..24),
            size in 1..5usize,
            stop in "[abé]{1,3}",
        ) {
            let (pieces, stopped_by) = pieces(&[&stop], &bytes.chunks(size).collect::<Vec<_>>());
            let whole = String::from_utf8_lossy(&bytes);
            prop_assert_eq!(pieces.concat(), whole.split(&stop).next().unwrap());
            prop_assert_eq!(stopped_by.is_some(), whole.contains(&stop));
        }
    }

    fn sentencepiece() -> Tokenizer {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/sentencepiece.gguf");
        Tokenizer::from_file(&quernel_engine::ModelFile::open(path).unwrap()).unwrap()
    }

    #[test]
    fn a_stop_string_sees_control_tokens_and_a_reader_does_not() {
        let tokenizer = sentencepiece();
        let tokens = tokenizer.encode_with_controls("a<s><s>b<s>c<s>");
        for (stop, expected, stops) in [
            ("<s>", " a", true),
            ("b<s> c", " a ", true),
            ("<s> c", " a b", true),
            ("<s><s> x", " a b c", false),
            ("> b<s>x", " a b c", false),
            ("s>", " a b c", false),
        ] {
            let mut stream = TextStream::new(&[stop], false);
            let text: String =
                tokens.iter().map(|&token| stream.push(&tokenizer, token).to_owned()).collect();
            assert_eq!(
                (&*(text + stream.finish()), stream.stopped_by().is_some()),
                (expected, stops),
                "{stop}"
            );
        }
    }

    #[test]
    fn control_tokens_are_hidden_but_thinking_markers_and_inner_spaces_are_not() {
        let tokenizer = sentencepiece();
        let tokens = tokenizer.encode_with_controls("<s>the 😀<think><|im_end|>");
        for (starts_text, expected) in [(true, "the 😀<think>"), (false, " the 😀<think>")] {
            let mut stream = TextStream::new(&[""; 0], starts_text);
            let text: String =
                tokens.iter().map(|&token| stream.push(&tokenizer, token).to_owned()).collect();
            assert_eq!(text, expected);
        }
    }
}
