//! `quernel bench`: the same work as `llama-bench`.

use std::fmt::Write;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use quernel::{Context, Model};
use serde_json::{Value, json};

use crate::engine::{Engine, MODEL_HELP, positive};
use crate::failure::Result;
use crate::{output, progress};

/// Decode steps of the warm-up.
const WARM_STEPS: usize = 4;

/// Plain reads after each run. One is too short to trust.
const READS: usize = 3;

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

/// Prefill or decode, and what was measured of it.
struct Phase {
    name: &'static str,
    tokens: usize,
    /// Tokens evaluated by one call.
    stride: usize,
    /// Tokens a second in each run.
    speeds: Vec<f64>,
    /// Microseconds a token for each part of a step, the longest first.
    profile: Vec<(&'static str, f64)>,
}

/// A context that is filled to a depth, and random tokens to follow.
struct Workload {
    context: Context,
    depth: usize,
    tokens: Vec<u32>,
}

pub fn main(args: &Args) -> Result {
    let model = args.engine.load(&args.model)?;
    let mut workload = Workload::new(&model, args)?;
    let phase =
        |name, tokens, stride| Phase { name, tokens, stride, speeds: Vec::new(), profile: Vec::new() };
    let mut phases = [phase("prefill", args.prompt, args.prompt), phase("decode", args.generate, 1)];
    let mut reads = Vec::new();

    let bar = progress::bar("measuring", args.runs as u64 + 1);
    bar.tick();
    black_box(model.read_weights());
    for phase in phases.iter().filter(|phase| phase.tokens > 0) {
        workload.time(phase.tokens.min(phase.stride.max(WARM_STEPS)), phase.stride)?;
    }
    for _ in 0..args.runs {
        bar.inc(1);
        for phase in phases.iter_mut().filter(|phase| phase.tokens > 0) {
            phase.speeds.push(phase.tokens as f64 / workload.time(phase.tokens, phase.stride)?);
        }
        reads.extend((0..READS).map(|_| read_gbps(&model)));
    }
    for phase in phases.iter_mut().filter(|phase| args.profile && phase.tokens > 0) {
        phase.profile = workload.profile(phase.tokens, phase.stride)?;
    }
    drop(bar);

    let step_bytes =
        model.weight_bytes() as f64 + model.cache_bytes_read(args.depth + args.generate / 2) as f64;
    let report = Report {
        decode_gbps: median(&phases[1].speeds).map(|speed| speed * step_bytes / 1e9),
        read_gbps: median(&reads).unwrap_or_default(),
        context: &workload.context,
        depth: args.depth,
        phases,
    };
    if args.json { output::line(report.json()) } else { output::write(report.text()?) }
}

impl Workload {
    fn new(model: &Model, args: &Args) -> Result<Self> {
        let needed = args.depth.saturating_add(args.prompt.max(args.generate));
        let mut context = args.engine.context(model, Some(needed.max(1)))?;
        if needed > context.capacity() {
            return Err(quernel::Error::ContextFull { needed, capacity: context.capacity() }.into());
        }
        // Knuth's generator from MMIX; the high bits are the good ones.
        let mut state = 0u64;
        let mut tokens = std::iter::repeat_with(|| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            ((state >> 32) % model.vocab_size() as u64) as u32
        });
        if args.depth > 0 {
            // This takes a snapshot, so that rewinding to the depth leaves no work for the timed part.
            context.evaluate_prompt(&tokens.by_ref().take(args.depth).collect::<Vec<_>>())?;
        }
        Ok(Self { context, depth: args.depth, tokens: tokens.take(needed - args.depth).collect() })
    }

    /// The seconds that so many tokens take, from the depth.
    fn time(&mut self, count: usize, stride: usize) -> Result<f64> {
        self.context.rewind(self.depth);
        let (evaluated, start) = (self.context.evaluated(), Instant::now());
        for tokens in self.tokens[..count].chunks(stride) {
            black_box(self.context.evaluate(tokens)?);
        }
        debug_assert_eq!(self.context.evaluated() - evaluated, count as u64);
        Ok(start.elapsed().as_secs_f64())
    }

    fn profile(&mut self, tokens: usize, stride: usize) -> Result<Vec<(&'static str, f64)>> {
        self.context.set_profiling(true);
        self.time(tokens, stride)?;
        let parts = self.context.profile().filter(|(_, time)| !time.is_zero());
        let mut parts: Vec<_> =
            parts.map(|(name, time)| (name, time.as_secs_f64() * 1e6 / tokens as f64)).collect();
        self.context.set_profiling(false);
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(parts)
    }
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
    context: &'a Context,
    depth: usize,
    phases: [Phase; 2],
    decode_gbps: Option<f64>,
    read_gbps: f64,
}

impl Report<'_> {
    fn json(&self) -> Value {
        let model = self.context.model();
        let mut object = json!({
            "isa": model.level().name(),
            "threads": model.pool().threads(),
            "batch": self.context.batch(),
            "depth": self.depth,
            "decode_gbps": self.decode_gbps,
            "read_gbps": self.read_gbps,
        });
        for Phase { name, tokens, speeds, profile, .. } in &self.phases {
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
        let (model, mut text) = (self.context.model(), String::new());
        let threads = output::counted(model.pool().threads(), "thread");
        writeln!(text, "{}, {threads}, batch {}, depth {}", model.level(), self.context.batch(), self.depth)?;
        for Phase { name, tokens, speeds, profile, .. } in &self.phases {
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
