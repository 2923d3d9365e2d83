//! `quernel bench`: the same work as `llama-bench`.

use std::fmt::Write;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use quernel::{CacheType, Error, Model, Sequence, Workspace};
use serde_json::{Value, json};

use crate::engine::{Engine, MODEL_HELP, positive};
use crate::failure::{Failure, Result};
use crate::{output, progress};

/// Decode steps of the warm-up.
const WARM_STEPS: usize = 4;

/// Plain reads after each run. One is too short to trust.
const READS: usize = 3;

const MOST_SEQUENCES: u64 = 1024;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Prompt tokens; 0 skips prefill
    #[arg(short, long, value_name = "N", default_value_t = 512)]
    prompt: usize,
    /// Generated tokens; 0 skips decode
    #[arg(short = 'n', long, value_name = "N", default_value_t = 128)]
    generate: usize,
    /// Tokens already in the context
    #[arg(short, long, value_name = "N", default_value_t = 0)]
    depth: usize,
    /// Sequences that decode in each step; the speed is their total
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = positive().range(1..=MOST_SEQUENCES))]
    sequences: usize,
    /// Runs, after a warm-up
    #[arg(short, long, value_name = "N", default_value_t = 5, value_parser = positive())]
    runs: usize,
    /// Also say where the time goes, from one more run
    #[arg(long)]
    profile: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: Engine,
}

/// What one run evaluates.
#[derive(Clone, Copy)]
struct Work {
    sequences: usize,
    /// Tokens for each sequence.
    tokens: usize,
    /// Tokens that a sequence is given at a time.
    stride: usize,
}

impl Work {
    fn total(self) -> f64 {
        (self.sequences * self.tokens) as f64
    }
}

/// Prefill or decode, and what was measured of it.
struct Phase {
    name: &'static str,
    work: Work,
    /// Tokens a second in each run.
    speeds: Vec<f64>,
    /// Microseconds a token for each part of a step, the longest first.
    profile: Vec<(&'static str, f64)>,
}

/// Sequences that are filled to a depth, and random tokens to follow.
struct Workload {
    workspace: Workspace,
    sequences: Vec<Sequence>,
    depth: usize,
    tokens: Vec<u32>,
}

pub fn main(args: &Args) -> Result {
    let model = args.engine.load(&args.model)?;
    let mut workload = Workload::new(&model, args)?;
    let phase = |name, sequences, tokens, stride| Phase {
        name,
        work: Work { sequences, tokens, stride },
        speeds: Vec::new(),
        profile: Vec::new(),
    };
    let mut phases =
        [phase("prefill", 1, args.prompt, args.prompt), phase("decode", args.sequences, args.generate, 1)];
    let mut reads = Vec::new();

    let bar = progress::bar("measuring", args.runs as u64 + 1);
    bar.tick();
    black_box(model.read_weights());
    for work in phases.iter().map(|phase| phase.work).filter(|work| work.tokens > 0) {
        workload.time(Work { tokens: work.tokens.min(work.stride.max(WARM_STEPS)), ..work })?;
    }
    for _ in 0..args.runs {
        bar.inc(1);
        for phase in phases.iter_mut().filter(|phase| phase.work.tokens > 0) {
            phase.speeds.push(phase.work.total() / workload.time(phase.work)?);
        }
        reads.extend((0..READS).map(|_| read_gbps(&model)));
    }
    for phase in phases.iter_mut().filter(|phase| args.profile && phase.work.tokens > 0) {
        phase.profile = workload.profile(phase.work)?;
    }
    drop(bar);

    // The sequences of a step share the weights, and each reads its own cache.
    let token_bytes = model.weight_bytes() as f64 / args.sequences as f64
        + model.cache_bytes_read_as(args.engine.cache_type, args.depth + args.generate / 2) as f64;
    let report = Report {
        decode_gbps: median(&phases[1].speeds).map(|speed| speed * token_bytes / 1e9),
        read_gbps: median(&reads).unwrap_or_default(),
        model: &model,
        batch: workload.workspace.batch(),
        sequences: args.sequences,
        depth: args.depth,
        cache_type: args.engine.cache_type,
        phases,
    };
    if args.json { output::line(report.json()) } else { output::write(report.text()?) }
}

impl Workload {
    fn new(model: &Model, args: &Args) -> Result<Self> {
        let needed = args.depth.saturating_add(args.prompt.max(args.generate));
        let options = args.engine.context_options(Some(needed.max(1)));
        if options.batch.is_some_and(|batch| batch < args.sequences) {
            return Err(Failure::Usage(
                "--batch has to be at least --sequences, for all to share a step".into(),
            ));
        }
        let mut first = model.sequence(&options)?;
        if needed > first.capacity() {
            return Err(Error::ContextFull { needed, capacity: first.capacity() }.into());
        }
        let mut workspace = model.workspace(&options.batch(first.batch().max(args.sequences)))?;
        // Knuth's generator from MMIX; the high bits are the good ones.
        let mut state = 0u64;
        let mut tokens = std::iter::repeat_with(|| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            ((state >> 32) % model.vocab_size() as u64) as u32
        });
        if args.depth > 0 {
            // This takes a snapshot, so that rewinding to the depth leaves no work for the timed part.
            first.set_prompt(&tokens.by_ref().take(args.depth).collect::<Vec<_>>())?;
            workspace.evaluate(&mut first, |_| Ok(()))?;
        }
        let mut sequences =
            (1..args.sequences).map(|_| first.fork()).collect::<std::result::Result<Vec<_>, _>>()?;
        sequences.insert(0, first);
        let tokens = tokens.take(needed - args.depth + args.sequences).collect();
        Ok(Self { workspace, sequences, depth: args.depth, tokens })
    }

    /// The seconds that the work takes, from the depth.
    fn time(&mut self, work: Work) -> Result<f64> {
        let sequences = &mut self.sequences[..work.sequences];
        sequences.iter_mut().for_each(|sequence| sequence.rewind(self.depth));
        let (start, mut evaluated) = (Instant::now(), 0);
        for first in (0..work.tokens).step_by(work.stride) {
            // Each sequence starts one token later, so that no two are alike.
            for (sequence, tokens) in sequences.iter_mut().zip(self.tokens[first..].windows(work.stride)) {
                sequence.push(tokens)?;
            }
            evaluated += evaluate(&mut self.workspace, sequences)?;
        }
        debug_assert_eq!(evaluated, work.sequences * work.tokens);
        Ok(start.elapsed().as_secs_f64())
    }

    fn profile(&mut self, work: Work) -> Result<Vec<(&'static str, f64)>> {
        self.workspace.set_profiling(true);
        self.time(work)?;
        let parts =
            self.workspace.profile().map(|(name, time)| (name, time.as_secs_f64() * 1e6 / work.total()));
        let mut parts: Vec<_> = parts.collect();
        self.workspace.set_profiling(false);
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(parts)
    }
}

/// Steps until no sequence is waiting, and returns the tokens that took.
fn evaluate(workspace: &mut Workspace, sequences: &mut [Sequence]) -> Result<usize> {
    let (mut tokens, mut failure) = (0, None);
    while sequences.iter().any(Sequence::is_waiting) {
        tokens += workspace.step(sequences, |_, logits| failure = black_box(logits).err().or(failure.take()));
    }
    failure.map_or(Ok(tokens), |error| Err(error.into()))
}

fn read_gbps(model: &Model) -> f64 {
    let start = Instant::now();
    black_box(model.read_weights());
    model.weight_bytes() as f64 / start.elapsed().as_secs_f64() / 1e9
}

fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
}

struct Report<'a> {
    model: &'a Model,
    batch: usize,
    sequences: usize,
    depth: usize,
    cache_type: CacheType,
    phases: [Phase; 2],
    decode_gbps: Option<f64>,
    read_gbps: f64,
}

impl Report<'_> {
    fn json(&self) -> Value {
        let model = self.model;
        let mut object = json!({
            "isa": model.level().name(),
            "threads": model.pool().threads(),
            "batch": self.batch,
            "sequences": self.sequences,
            "depth": self.depth,
            "cache_type": self.cache_type.name(),
            "decode_gbps": self.decode_gbps,
            "read_gbps": self.read_gbps,
        });
        for Phase { name, work: Work { tokens, .. }, speeds, profile } in &self.phases {
            object[format!("{name}_tokens")] = json!(tokens);
            object[format!("{name}_tps")] = json!(median(speeds));
            object[format!("{name}_runs")] = json!(speeds);
            if !profile.is_empty() {
                object[format!("{name}_profile_us")] = profile.iter().copied().collect();
            }
        }
        object
    }

    fn text(&self) -> Result<String> {
        let (model, mut text) = (self.model, String::new());
        let threads = output::counted(model.pool().threads(), "thread");
        write!(text, "{}, {threads}, batch {}, depth {}", model.level(), self.batch, self.depth)?;
        if self.cache_type != CacheType::default() {
            write!(text, ", {} cache", self.cache_type)?;
        }
        if self.sequences > 1 {
            write!(text, ", {} sequences in decode", self.sequences)?;
        }
        writeln!(text)?;
        for Phase { name, work: Work { tokens, .. }, speeds, profile } in &self.phases {
            let Some(speed) = median(speeds) else { continue };
            let slowest = speeds.iter().copied().fold(speed, f64::min);
            let fastest = speeds.iter().copied().fold(speed, f64::max);
            writeln!(text, "{name:<8}{tokens:>6} tokens {speed:>9.1} tok/s ({slowest:.1} to {fastest:.1})")?;
            let total: f64 = profile.iter().map(|(_, time)| time).sum();
            for (part, time) in profile {
                writeln!(text, "  {part:<19} {time:>9.1} us a token {:>5.1}%", 100.0 * time / total)?;
            }
        }
        let read = self.read_gbps;
        if let Some(decode) = self.decode_gbps {
            write!(text, "decode reads {decode:.1} GB/s, {:.0}% of ", 100.0 * decode / read)?;
        }
        writeln!(text, "a plain read of the weights: {read:.1} GB/s")?;
        Ok(text)
    }
}
