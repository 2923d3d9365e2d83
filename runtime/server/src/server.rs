//! Accepting connections until told to stop.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use quernel_api::{Model, Speculator};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::access::Access;
use crate::options::{ServerError, ServerOptions};
use crate::service::{Service, WORKERS};
use crate::stop::{Phase, Stopper};
use crate::{connection, routes};

/// Connections past the limit that are told so at once. Any more are closed without a word.
const REFUSALS: usize = 64;

/// How long the errors that end open replies may take to be sent.
const FAREWELL: Duration = Duration::from_secs(1);

/// After a failure to accept, such as for want of file descriptors.
const PAUSE: Duration = Duration::from_millis(50);

/// Templates and grammars are compiled and run by recursion.
const STACK_BYTES: usize = 16 << 20;

/// Serves one model over OpenAI's HTTP API.
///
/// It has an asynchronous runtime of its own, so run and drop it on a thread that is not in another.
///
/// ```no_run
/// use quernel_server::{Server, ServerOptions};
///
/// let model = quernel_api::Model::open("model.gguf")?;
/// let listener = std::net::TcpListener::bind("127.0.0.1:8080")?;
/// let server = Server::new(&model, None, listener, &ServerOptions::default().parallel(4))?;
/// server.stop_on_signals()?;
/// server.run();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    service: Arc<Service>,
    runtime: Runtime,
}

impl Server {
    /// Prepares to answer the clients of `listener`. A `speculator` guesses ahead, which changes only the speed.
    ///
    /// # Errors
    /// As for [`check`](Self::check), or if the model has no usable tokenizer or cannot run with these sizes.
    pub fn new(
        model: &Model,
        speculator: Option<Speculator>,
        listener: std::net::TcpListener,
        options: &ServerOptions,
    ) -> Result<Self, ServerError> {
        Self::check(options)?;
        let service = Arc::new(Service::new(model, speculator, options)?);
        let mut builder = Builder::new_current_thread();
        // One more thread is the embedder's.
        builder.enable_all().max_blocking_threads(WORKERS + 1).thread_stack_size(STACK_BYTES);
        let runtime = builder.thread_name("quernel-request").build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
        Ok(Self { address: listener.local_addr()?, listener, service, runtime })
    }

    /// Finds the options that no model could be served with, before one is loaded.
    ///
    /// # Errors
    /// [`ServerError::InvalidOption`] for a malformed key, host or origin, an empty alias, or a count of 0.
    pub fn check(options: &ServerOptions) -> Result<(), ServerError> {
        let complaint = if options.parallel == 0 || options.connections == 0 {
            "a server needs room for at least one reply and one connection"
        } else if options.alias.as_deref() == Some("") {
            "the model's alias is empty"
        } else {
            return Access::new(options).map(drop);
        };
        Err(ServerError::InvalidOption(complaint.into()))
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A handle with which another thread stops it.
    pub fn stopper(&self) -> Stopper {
        self.service.stopper.clone()
    }

    /// From now on Ctrl-C and SIGTERM stop the server, and never again end the process.
    ///
    /// # Errors
    /// If the operating system refuses.
    pub fn stop_on_signals(&self) -> io::Result<()> {
        let _within = self.runtime.enter();
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]
        };
        #[cfg(windows)]
        let signals = [tokio::signal::windows::ctrl_c()?];
        for mut signal in signals {
            let stopper = self.stopper();
            self.runtime.spawn(async move {
                signal.recv().await;
                stopper.stop();
            });
        }
        Ok(())
    }

    /// Answers requests until it is stopped, and returns once its connections are closed.
    pub fn run(self) {
        let Self { listener, service, runtime, .. } = self;
        runtime.block_on(async {
            let mut open = accept(listener, &service).await;
            let mut all_closed = async || while open.join_next().await.is_some() {};
            _ = timeout(service.options.grace, all_closed()).await;
            service.stopper.advance(Phase::Closed);
            _ = timeout(FAREWELL, all_closed()).await;
        });
        // Nobody waits for what its threads may still be computing.
        runtime.shutdown_background();
    }
}

/// Returns the connections that are open when the server is told to stop.
async fn accept(listener: TcpListener, service: &Arc<Service>) -> JoinSet<()> {
    let (routes, refusal) = (routes::router(service), routes::overloaded());
    let (mut open, mut refused) = (JoinSet::new(), JoinSet::new());
    while let Some(accepted) = service.stopper.before(Phase::Closing, listener.accept()).await {
        let Ok((stream, _)) = accepted else {
            sleep(PAUSE).await;
            continue;
        };
        while open.try_join_next().or_else(|| refused.try_join_next()).is_some() {}
        let (tasks, router) = if open.len() < service.options.connections {
            (&mut open, routes.clone())
        } else if refused.len() < REFUSALS {
            (&mut refused, refusal.clone())
        } else {
            continue;
        };
        let service = service.clone();
        tasks.spawn(
            async move { connection::serve(stream, router, &service.options, &service.stopper).await },
        );
    }
    open
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}
