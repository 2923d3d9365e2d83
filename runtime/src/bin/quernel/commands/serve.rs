//! `quernel serve`: OpenAI's HTTP API. See `docs/server.md`.

use std::net::TcpListener;
use std::path::{Component, Path, PathBuf};

use quernel::{EmbedOptions, Model, printable};
use quernel_server::{Server, ServerOptions};

use crate::draft::DraftArgs;
use crate::engine::{Engine, MODEL_HELP, positive, warn_if_untrained};
use crate::failure::{Failure, Result, failed};
use crate::output;
use crate::reply_args::recommended_sampling;
use crate::text::TextArgs;
use crate::texts::{VectorArgs, warn_if_no_pooler};

const KEY_VARIABLE: &str = "QUERNEL_API_KEY";

/// Connections beyond those of running and queued requests, so that a full queue is what a client hears of.
const SPARE_CONNECTIONS: usize = 128;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// The address to listen on; 0.0.0.0 lets other machines in
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Replies that are generated at once
    #[arg(long, value_name = "N", default_value_t = ServerOptions::default().parallel, value_parser = positive())]
    parallel: usize,
    /// Replies that may wait beside those
    #[arg(long, value_name = "N", default_value_t = ServerOptions::default().queue)]
    queue: usize,
    /// Memory for prompts that later requests may start with; 0 keeps none
    #[arg(long, value_name = "MIB", default_value_t = ServerOptions::default().cache_bytes >> 20)]
    prompt_cache: u64,
    /// What clients must send as a bearer token [default: $QUERNEL_API_KEY, or none]
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    api_key: Option<String>,
    #[arg(long, value_name = "ORIGIN")]
    #[arg(
        help = "Let in the web pages of an origin such as http://localhost:3000, or all for *; may be repeated"
    )]
    allow_origin: Vec<String>,
    /// Answer under this name too, beside localhost and IP addresses, or under all for *; may be repeated
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// The model's id in replies [default: its hub id, or its file's name]
    #[arg(long, value_name = "NAME")]
    alias: Option<String>,
    /// Cut the end off a text that is too long to embed or rerank, where that would be an error
    #[arg(long)]
    truncate: bool,
    #[command(flatten)]
    vectors: VectorArgs,
    #[command(flatten)]
    draft: DraftArgs,
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    engine: Engine,
}

pub fn main(args: &Args) -> Result {
    args.draft.check(&args.engine)?;
    let mut options = args.options()?;
    // A port that is taken is found before a download. It is not held meanwhile, so clients are refused at once.
    args.listen()?;

    let model = args.text.load_any(&args.engine, &args.model)?;
    if model.check_is_decoder().is_ok() {
        options.sampling = Some(recommended_sampling(&model));
        warn_if_untrained(&model, args.engine.ctx.unwrap_or_default());
    }
    warn_if_no_pooler(&model);
    options.alias = options.alias.or_else(|| public_name(&args.model, &model));
    let speculator = args.draft.speculator(&model, &args.engine, &args.text.pre_tokenizer)?;

    // A panic's message may quote a prompt.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        output::error(format!("a thread panicked{place}, which is a bug in quernel"));
    }));
    let server = Server::new(&model, speculator, args.listen()?, &options)?;
    server.stop_on_signals()?;
    if !server.address().ip().to_canonical().is_loopback() && options.api_key.is_none() {
        output::warning(format!(
            "anyone who can reach this machine can use the server, since it has no key; set {KEY_VARIABLE} or \
             --api-key"
        ));
    }
    output::note(format!("listening on http://{}", server.address()));
    server.run();
    Ok(())
}

impl Args {
    /// Finds bad usage before the model is loaded, or even downloaded.
    fn options(&self) -> Result<ServerOptions> {
        let mut embedding = EmbedOptions::default().truncate(self.truncate);
        (embedding.size, embedding.batch) = (self.engine.ctx, self.engine.batch);
        self.vectors.apply(&mut embedding);
        let mut options = ServerOptions::default()
            .context(self.engine.context_options(None))
            .parallel(self.parallel)
            .queue(self.queue)
            .cache_bytes(self.prompt_cache.saturating_mul(1 << 20))
            .draft(self.draft.is_on())
            .embedding(embedding)
            .allowed_origins(self.allow_origin.clone())
            .allowed_hosts(self.allow_host.clone());
        // The name that it listens under is one that it answers under.
        options.allowed_hosts.extend((!self.host.contains(':')).then(|| self.host.clone()));
        options.connections =
            options.connections.max(self.queue.saturating_add(self.parallel + SPARE_CONNECTIONS));
        options.alias = self.alias.clone();
        let inherited = std::env::var_os(KEY_VARIABLE).filter(|key| !key.is_empty());
        options.api_key = self.api_key.clone().or(inherited.map(|key| key.to_string_lossy().into()));
        Server::check(&options).map_err(|error| Failure::Usage(error.to_string()))?;
        Ok(options)
    }

    fn listen(&self) -> Result<TcpListener> {
        TcpListener::bind((self.host.trim_matches(['[', ']']), self.port)).or_else(|error| {
            let (host, port) = (printable(&self.host), self.port);
            failed(format!("cannot listen on {host}, port {port}: {error}; choose another --host or --port"))
        })
    }
}

/// A hub id as it was given, or the name of a GGUF file. `None` leaves it to the name within the file.
fn public_name(given: &Path, model: &Model) -> Option<String> {
    let is_gguf = given.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"));
    let name = match given.components().collect::<Vec<_>>()[..] {
        _ if is_gguf && model.file().paths().len() == 1 => given.file_stem()?,
        [Component::Normal(owner), Component::Normal(_)] if !Path::new(owner).exists() => given.as_os_str(),
        _ => return None,
    };
    name.to_str().map(String::from)
}
