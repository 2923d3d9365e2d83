//! `response_format` and `structured_outputs`.

use quernel_api::{Constraint, TokenError, Tokenizer};
use quernel_session::request::{Field, Fields};

use crate::error::{ApiError, Result};

const ANY_OBJECT: &str = r#"{"type":"object"}"#;

/// What a reply has to fit, before it is compiled.
pub struct Shape {
    pub param: &'static str,
    source: Source,
}

enum Source {
    Schema(String),
    Regex(String),
    Grammar(String),
    Choices(Vec<String>),
}

impl Shape {
    pub fn take(fields: &mut Fields) -> Result<Option<Self>> {
        let format = fields.take("response_format").map(response_format).transpose()?.flatten();
        let structured = fields.take("structured_outputs").map(structured_outputs).transpose()?.flatten();
        match (format, structured) {
            (Some(source), None) => Ok(Some(Self { param: "response_format", source })),
            (None, source) => Ok(source.map(|source| Self { param: "structured_outputs", source })),
            _ => Err(ApiError::invalid("structured_outputs", "cannot be used with a `response_format`")),
        }
    }

    pub fn compile(&self, tokenizer: &Tokenizer) -> Result<Constraint> {
        let constraint = match &self.source {
            Source::Schema(schema) => Constraint::json_schema(tokenizer, schema),
            Source::Regex(pattern) => Constraint::regex(tokenizer, pattern),
            Source::Grammar(lark) => Constraint::grammar(tokenizer, lark),
            Source::Choices(choices) => Constraint::choice(tokenizer, choices),
        };
        constraint.map_err(|error: TokenError| ApiError::from_library(self.param, error.into()))
    }
}

fn response_format(field: Field) -> Result<Option<Source>> {
    #[derive(Clone)]
    enum Kind {
        Text,
        Object,
        Schema,
    }
    let mut format = field.object()?;
    let kinds = [("text", Kind::Text), ("json_object", Kind::Object), ("json_schema", Kind::Schema)];
    let source = match format.require("type")?.one_of(&kinds)? {
        Kind::Text => None,
        Kind::Object => Some(Source::Schema(ANY_OBJECT.into())),
        Kind::Schema => {
            let mut wrapper = format.require("json_schema")?.object()?;
            // Every schema is enforced, strict or not.
            wrapper.ignore(&["name", "description", "strict"]);
            let source = Source::Schema(wrapper.require("schema")?.schema()?);
            wrapper.finish()?;
            Some(source)
        }
    };
    format.finish()?;
    Ok(source)
}

fn structured_outputs(field: Field) -> Result<Option<Source>> {
    let mut kinds = field.object()?;
    let text = |field: Field| field.schema_sized()?.string();
    let choices =
        |field: Field| field.schema_sized()?.list(usize::MAX)?.map(Field::string).collect::<Result<_, _>>();
    let sources = [
        kinds.take("json").map(|field| field.schema().map(Source::Schema)),
        kinds.take("regex").map(|field| text(field).map(Source::Regex)),
        kinds.take("grammar").map(|field| text(field).map(Source::Grammar)),
        kinds.take("choice").map(|field| choices(field).map(Source::Choices)),
    ];
    kinds.finish()?;
    let mut given = sources.into_iter().flatten();
    match (given.next(), given.next()) {
        (source, None) => Ok(source.transpose()?),
        _ => {
            Err(ApiError::invalid("structured_outputs", "takes only one of json, regex, grammar and choice"))
        }
    }
}
