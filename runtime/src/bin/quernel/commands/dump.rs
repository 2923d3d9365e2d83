//! `quernel dump`: one tensor's values.

use std::path::PathBuf;

use quernel::{ModelFile, Tensor, printable};

use crate::engine::Threads;
use crate::failure::{Result, failed};
use crate::{output, values};

const LISTING: &str = "`quernel inspect --tensors` lists them";

#[derive(clap::Args)]
pub struct Args {
    /// A GGUF file of any architecture, a CQ .weights file, or a Cactus bundle
    file: PathBuf,
    /// The tensor's name, unless the file has only one
    tensor: Option<String>,
}

pub fn main(args: &Args) -> Result {
    let file = Threads::default().open(&args.file)?;
    let tensor = find(&file, args.tensor.as_deref())?;
    output::refuse_binary_on_terminal()?;
    values::for_each_run(tensor, output::floats)
}

fn find<'a>(file: &'a ModelFile, name: Option<&str>) -> Result<&'a Tensor> {
    let Some(name) = name else {
        return match (file.tensors(), file.tensors().len() + file.unknown_tensors().count()) {
            (_, 0) => failed("the file has no tensors; name one that holds weights"),
            ([only], 1) => Ok(only),
            _ => failed(format!("name one of the file's tensors; {LISTING}")),
        };
    };
    let shown = printable(name);
    match (file.tensor(name), file.unknown_tensors().find(|&(unknown, _)| unknown == name)) {
        (Some(tensor), _) => Ok(tensor),
        (_, Some((_, id))) => failed(format!("the tensor `{shown}` has the unknown type {id}")),
        _ => failed(format!("`{shown}` is not among the file's tensors; {LISTING}")),
    }
}
