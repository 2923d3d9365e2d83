//! The ways in which models write tool calls, and how to tell from a template which one its model knows.

/// One way of writing calls.
#[derive(Debug)]
#[cfg_attr(not(feature = "grammar"), allow(dead_code, reason = "only a grammar needs the exact spacing"))]
pub(super) struct Syntax {
    /// A template that has all of these uses it.
    signs: &'static [&'static str],
    pub(super) open: &'static str,
    /// Whether a call that starts the reply needs no opening.
    pub(super) may_be_bare: bool,
    /// What stands inside each marker.
    pub(super) padding: &'static str,
    pub(super) body: Body,
    /// Without one, a call ends with its JSON.
    pub(super) close: Option<&'static str>,
    /// What may stand between calls: nothing if the template takes only one in a turn.
    pub(super) separators: &'static [&'static str],
}

/// What stands between the markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Body {
    /// `{"name": "f", "arguments": {"a": 1}}`, with this key for the arguments.
    Json(&'static str),
    /// `[{"name": "f", "arguments": {"a": 1}}, ...]`
    JsonList,
    /// `f[ARGS]{"a": 1}`, or `f[CALL_ID]123456789[ARGS]{"a": 1}`.
    NameThenJson { has_id: bool },
    /// `<function=f> <parameter=a> 1 </parameter> </function>`, on lines of their own.
    Xml,
    /// `call:f{a:1,b:<|"|>text<|"|>}`
    Gemma,
    /// `[f(a=1, b='text'), ...]`
    Python,
}

pub(super) const ARGS: &str = "[ARGS]";
pub(super) const CALL_ID: &str = "[CALL_ID]";
pub(super) const GEMMA_QUOTE: &str = "<|\"|>";
pub(super) const PARAMETER: [&str; 2] = ["<parameter=", "</parameter>"];
pub(super) const FUNCTION: [&str; 2] = ["<function=", "</function>"];

const QWEN: Syntax = Syntax {
    signs: &["<tool_call>", "arguments"],
    open: "<tool_call>",
    may_be_bare: false,
    padding: "\n",
    body: Body::Json("arguments"),
    close: Some("</tool_call>"),
    separators: &["\n", "\n\n"],
};

const MISTRAL: Syntax = Syntax {
    signs: &["[TOOL_CALLS]"],
    open: "[TOOL_CALLS]",
    may_be_bare: false,
    padding: "",
    body: Body::JsonList,
    close: None,
    separators: &[", "],
};

const LFM: Syntax = Syntax {
    signs: &["<|tool_call_start|>"],
    open: "<|tool_call_start|>",
    body: Body::Python,
    close: Some("<|tool_call_end|>"),
    ..MISTRAL
};

/// The first that fits counts.
static SYNTAXES: [Syntax; 9] = [
    Syntax { signs: &["<tool_call>", FUNCTION[0], PARAMETER[0]], body: Body::Xml, ..QWEN },
    QWEN,
    Syntax {
        signs: &["<|tool_call>", GEMMA_QUOTE],
        open: "<|tool_call>",
        may_be_bare: false,
        padding: "",
        body: Body::Gemma,
        close: Some("<tool_call|>"),
        separators: &[""],
    },
    Syntax {
        signs: &["[TOOL_CALLS]", CALL_ID, ARGS],
        body: Body::NameThenJson { has_id: true },
        separators: &[""],
        ..MISTRAL
    },
    Syntax {
        signs: &["[TOOL_CALLS]", ARGS],
        body: Body::NameThenJson { has_id: false },
        separators: &[""],
        ..MISTRAL
    },
    MISTRAL,
    LFM,
    // The first of LFM's templates write no calls.
    Syntax { signs: &["List of tools: ", "<|im_start|>"], ..LFM },
    Syntax {
        signs: &["<|start_header_id|>", "\"parameters\": "],
        open: "<|python_tag|>",
        may_be_bare: true,
        padding: "",
        body: Body::Json("parameters"),
        close: None,
        separators: &[],
    },
];

/// Signs of syntaxes that share a marker with one above, and are not read.
const OTHERS: [&str; 1] = ["<arg_key>"];

impl Syntax {
    pub(super) fn of_template(source: &str) -> Option<&'static Self> {
        let has = |sign: &&str| source.contains(sign);
        SYNTAXES.iter().find(|syntax| syntax.signs.iter().all(has)).filter(|_| !OTHERS.iter().any(has))
    }
}

impl Body {
    /// What opens and closes the text in which a marker ends nothing.
    pub(super) fn quotes(self) -> &'static [[&'static str; 2]] {
        match self {
            Self::Json(_) | Self::JsonList | Self::NameThenJson { .. } => &[["\"", "\""]],
            Self::Xml => &[PARAMETER],
            Self::Gemma => &[[GEMMA_QUOTE, GEMMA_QUOTE]],
            Self::Python => &[["\"", "\""], ["'", "'"]],
        }
    }

    /// Whether a backslash in a string escapes the next character.
    pub(super) fn has_escapes(self) -> bool {
        !matches!(self, Self::Xml | Self::Gemma)
    }

    /// The markers within it that a vocabulary may have as tokens.
    pub(super) fn markers(self) -> &'static [&'static str] {
        match self {
            Self::NameThenJson { .. } => &[ARGS, CALL_ID],
            Self::Gemma => &[GEMMA_QUOTE],
            _ => &[],
        }
    }
}
