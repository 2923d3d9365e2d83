//! The report for people.

use std::fmt::{self, Display, Write};

use quernel::{ChatTemplate, TokenError, Tokenizer, printable};
use quernel_core::gguf::Value;

use super::verify::{Damage, Verdict};
use super::{Report, json};
use crate::output::{counted, shown, size};
use crate::values;

/// Characters shown of a string in the metadata.
const MOST_CHARACTERS: usize = 80;

/// Longer arrays are shown by their length.
const MOST_ITEMS: usize = 16;

pub(super) fn render(report: &Report<'_>) -> Result<String, fmt::Error> {
    let mut out = String::new();
    summary(report, &mut out)?;
    types(report, &mut out)?;
    if report.args.tensors {
        tensors(report, &mut out)?;
    }
    if report.args.metadata {
        metadata(report, &mut out)?;
    }
    if let Some(verdict) = &report.verdict {
        damage(verdict, &mut out)?;
    }
    Ok(out)
}

fn summary(report: &Report<'_>, out: &mut String) -> fmt::Result {
    let mut row = |label: &str, value: &dyn Display| writeln!(out, "{label:<14}{value}");
    let paths = report.file.paths();
    // A bundle has a file for each tensor.
    if let [first, rest @ ..] = paths
        && rest.len() >= MOST_ITEMS
    {
        row("file", &format_args!("{} and {} more", shown(first), rest.len()))?;
    } else {
        paths.iter().try_for_each(|path| row("file", &shown(path)))?;
    }
    for (label, key) in [("name", "general.name"), ("architecture", "general.architecture")] {
        if let Some(value) = report.key(key) {
            row(label, &printable(value))?;
        }
    }
    if let Some(model) = report.model() {
        let layers = counted(model.layers(), "layer");
        row("shape", &format_args!("{layers}, width {}, vocabulary {}", model.width(), model.vocab_size()))?;
    }
    let (parameters, bytes) = (report.parameters(), report.tensor_bytes());
    if parameters > 0 {
        let bits = 8.0 * bytes as f64 / parameters as f64;
        row("weights", &format_args!("{:.1} million, at {bits:.2} bits each", parameters as f64 / 1e6))?;
    }
    let unused = report.file.tensors().len() - report.text.tensors().len();
    if unused > 0 {
        row("not used", &format_args!("{} for vision or audio", counted(unused, "tensor")))?;
    }
    for key in report.model().iter().flat_map(|model| model.unknown_keys()) {
        row("unknown key", &format_args!("{} (ignored)", printable(key)))?;
    }
    if let Some(kind) = report.key("tokenizer.ggml.model") {
        row("tokenizer", &tokenizer(report, kind))?;
        row("chat template", &template(report))?;
    }
    match &report.model {
        Ok(model) => {
            row("context", &format_args!("trained for {} tokens", model.trained_context()))?;
            if let Some([chosen, all]) = model.experts() {
                let read = size(model.weight_bytes());
                row(
                    "experts",
                    &format_args!("{chosen} of {all} in a layer, so a token reads {read} of weights"),
                )?;
            }
            let place = match report.prepack {
                true if model.experts().is_some() && !report.prepacks_experts => {
                    "prepacked, but for the experts"
                }
                true => "prepacked",
                false => report.residency(),
            };
            let tokens = report.context_size(model);
            let (weights, cache) = (size(bytes), size(report.cache_bytes.unwrap_or_default()));
            row(
                "memory",
                &format_args!("{weights} of weights ({place}), {cache} of cache at {tokens} tokens"),
            )?;
        }
        Err(error) => row("cannot run", error)?,
    }
    row("isa", &report.level)?;
    row("threads", &format_args!("{} ({})", report.threads.threads(), report.threads.reason()))
}

fn tokenizer(report: &Report<'_>, kind: &str) -> String {
    match Tokenizer::from_file(&report.file) {
        Ok(tokenizer) => format!("{}, {} tokens", printable(kind), tokenizer.vocab_size()),
        Err(error) => error.to_string(),
    }
}

fn template(report: &Report<'_>) -> String {
    match ChatTemplate::from_file(&report.file) {
        Ok(_) => "yes".into(),
        Err(TokenError::NoTemplate) => "none".into(),
        Err(error) => error.to_string(),
    }
}

fn types(report: &Report<'_>, out: &mut String) -> fmt::Result {
    let (groups, total) = (report.groups(), report.tensor_bytes() as f64);
    if !groups.is_empty() {
        writeln!(out, "\n{:<8} {:>7} {:>10} {:>6}  kernel", "type", "tensors", "size", "share")?;
    }
    for group in groups {
        let (share, kernel) = (100.0 * group.bytes as f64 / total, group.kernel.as_deref().unwrap_or("-"));
        writeln!(
            out,
            "{:<8} {:>7} {:>10} {share:>5.1}%  {kernel}",
            group.ty,
            group.tensors,
            size(group.bytes)
        )?;
    }
    match report.text.unknown_tensors().count() {
        0 => Ok(()),
        count => writeln!(out, "{:<8} {count:>7}", "unknown"),
    }
}

fn tensors(report: &Report<'_>, out: &mut String) -> fmt::Result {
    writeln!(out, "\n{:<36} {:<8} {:<18} kernel", "tensor", "type", "columns x rows")?;
    for tensor in report.file.tensors() {
        let dims: Vec<_> = values::dims(tensor).iter().map(usize::to_string).collect();
        let kernel = report.kernel(tensor).unwrap_or("-".into());
        writeln!(
            out,
            "{:<36} {:<8} {:<18} {kernel}",
            printable(tensor.name()),
            values::type_name(tensor),
            dims.join(" x ")
        )?;
    }
    for (name, id) in report.file.unknown_tensors() {
        writeln!(out, "{:<36} unknown type {id}", printable(name))?;
    }
    Ok(())
}

fn metadata(report: &Report<'_>, out: &mut String) -> fmt::Result {
    writeln!(out, "\n{:<44} value", "key")?;
    for (key, value) in report.file.metadata() {
        let text = match value {
            Value::Array(array) if array.len() > MOST_ITEMS => format!("[{} items]", array.len()),
            _ => json::convert(value).to_string(),
        };
        let end = text.char_indices().nth(MOST_CHARACTERS).map_or(text.len(), |(end, _)| end);
        let ellipsis = if end < text.len() { "..." } else { "" };
        writeln!(out, "{:<44} {}{ellipsis}", printable(key), printable(&text[..end]))?;
    }
    Ok(())
}

fn damage(verdict: &Verdict, out: &mut String) -> fmt::Result {
    writeln!(out)?;
    for Damage { tensor, blocks, row, block } in &verdict.damage {
        let tensor = printable(tensor);
        writeln!(out, "not finite: {tensor}, row {row}, block {block} ({blocks} in this tensor)")?;
    }
    if let Some(tensor) = &verdict.zeros_from {
        writeln!(out, "zeros in place of weights: from {}", printable(tensor))?;
    }
    if verdict.outcome().is_ok() {
        writeln!(out, "every block is finite")?;
    }
    Ok(())
}
