//! `quernel inspect`: what a file holds, and how it would run here.

mod json;
mod text;
mod verify;
mod zeros;

use std::collections::BTreeMap;
use std::path::PathBuf;

use quernel::{Model, ModelFile, Residency, Tensor, ThreadChoice};
use quernel_core::{Level, TensorType};

use crate::engine::{Engine, MODEL_HELP};
use crate::failure::Result;
use crate::{output, values};
use verify::Verdict;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// List every tensor
    #[arg(long)]
    tensors: bool,
    /// List every key of the metadata
    #[arg(long)]
    metadata: bool,
    /// Scan every block, and name any that is not finite or was never downloaded
    #[arg(long)]
    verify: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: Engine,
}

struct Report<'a> {
    args: &'a Args,
    file: ModelFile,
    /// The file without its vision and audio tensors, which are not counted.
    text: ModelFile,
    level: Level,
    threads: ThreadChoice,
    residency: Residency,
    /// Whether it was asked for, or the model is small.
    prepack: bool,
    /// Only if it was asked for.
    prepacks_experts: bool,
    /// Or why the file cannot run.
    model: std::result::Result<Model, quernel::Error>,
    /// Present if the model runs.
    cache_bytes: Option<u64>,
    verdict: Option<Verdict>,
}

/// The tensors that share a type and a kernel.
struct Group {
    ty: &'static str,
    kernel: Option<String>,
    tensors: usize,
    bytes: u64,
}

pub fn main(args: &Args) -> Result {
    let options = args.engine.load_options()?;
    let file = args.engine.threads.open(&args.model)?;
    // Any other way would read every weight.
    let model = Model::load(
        file.clone(),
        &options.clone().residency(Residency::Mapped).prepack(false).prepack_if_small(false),
    );
    let cache_bytes = model.as_ref().ok().map(|model| model.cache_bytes(&args.engine.context_options(None)));
    let text = file.clone().text_model();
    let report = Report {
        args,
        level: args.engine.level()?,
        threads: options.pool.choose_threads(),
        residency: options.residency,
        prepack: options.prepack || options.prepack_if_small && model.as_ref().is_ok_and(Model::is_small),
        prepacks_experts: options.prepack,
        cache_bytes: cache_bytes.transpose()?,
        model,
        verdict: args.verify.then(|| Verdict::of(&file, &text)),
        text,
        file,
    };
    if args.json {
        output::line(json::render(&report))?;
    } else {
        output::write(text::render(&report)?)?;
    }
    report.verdict.map_or(Ok(()), |verdict| verdict.outcome())
}

impl Report<'_> {
    fn model(&self) -> Option<&Model> {
        self.model.as_ref().ok()
    }

    /// The context for which memory is given. None is made, since that would read the weights.
    fn context_size(&self, model: &Model) -> usize {
        self.args.engine.ctx.unwrap_or(model.default_context_size())
    }

    fn key(&self, key: &str) -> Option<&str> {
        self.file.get(key)?.as_str()
    }

    /// The kernel that would run with the options given, if the model runs and uses the tensor.
    fn kernel(&self, tensor: &Tensor) -> Option<String> {
        let kernel = self.model()?.kernel(tensor.name())?;
        let is_float = matches!(tensor.ty(), TensorType::F32 | TensorType::F16 | TensorType::BF16);
        let prepack =
            if tensor.name().ends_with("_exps.weight") { self.prepacks_experts } else { self.prepack };
        Some(match kernel.rsplit_once(' ') {
            Some((start, _layout)) if prepack && !is_float => {
                format!("{start} {}", if tensor.cq().is_some() { "panels" } else { "prepacked" })
            }
            _ => kernel,
        })
    }

    /// The largest first.
    fn groups(&self) -> Vec<Group> {
        let mut totals = BTreeMap::<_, (usize, u64)>::new();
        for tensor in self.text.tensors() {
            let (tensors, bytes) =
                totals.entry((values::type_name(tensor), self.kernel(tensor))).or_default();
            *tensors += 1;
            *bytes += tensor.data().len() as u64;
        }
        let groups =
            totals.into_iter().map(|((ty, kernel), (tensors, bytes))| Group { ty, kernel, tensors, bytes });
        let mut groups: Vec<_> = groups.collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.bytes));
        groups
    }

    fn parameters(&self) -> u64 {
        self.text
            .tensors()
            .iter()
            .map(|tensor| values::dims(tensor).iter().map(|&dim| dim as u64).product::<u64>())
            .sum()
    }

    fn tensor_bytes(&self) -> u64 {
        self.text.tensors().iter().map(|tensor| tensor.data().len() as u64).sum()
    }

    fn residency(&self) -> &'static str {
        if self.residency == Residency::Heap { "heap" } else { "mapped" }
    }
}
