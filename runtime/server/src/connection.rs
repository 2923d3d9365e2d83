//! One client's connection, with a limit on each thing that the server waits for.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep, timeout};

use crate::limits;
use crate::options::ServerOptions;
use crate::stop::{Phase, Stopper};

/// How long a refused request may go on arriving.
const LINGER: Duration = Duration::from_secs(2);

/// Answers requests until either side closes. A request that is open then is dropped, which cancels its work.
pub async fn serve(mut stream: TcpStream, router: Router, options: &ServerOptions, stopper: &Stopper) {
    // Tokens go out as they come. This fails only if the client has gone.
    _ = stream.set_nodelay(true);
    {
        let socket = Impatient { stream: &mut stream, patience: options.transfer_timeout, stall: None };
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(options.header_timeout);
        builder.max_buf_size(limits::HEADER_BYTES).writev(false);
        let mut connection =
            pin!(builder.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router)));
        // An error is the client's doing, and hyper has answered it if it could.
        if stopper.before(Phase::Closing, connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    }
    stopper.before(Phase::Closing, timeout(LINGER, drain(&mut stream))).await;
}

/// To close with bytes unread would reset the connection, and the client might never see why it was refused.
async fn drain(stream: &mut TcpStream) -> io::Result<()> {
    poll_fn(|context| Pin::new(&mut *stream).poll_shutdown(context)).await?;
    let mut bytes = vec![0; limits::HEADER_BYTES];
    loop {
        let mut read = ReadBuf::new(&mut bytes);
        poll_fn(|context| Pin::new(&mut *stream).poll_read(context, &mut read)).await?;
        if read.filled().is_empty() {
            return Ok(());
        }
    }
}

/// A socket whose writes fail once the client has taken nothing for too long.
struct Impatient<'a> {
    stream: &'a mut TcpStream,
    patience: Duration,
    stall: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_read(context, bytes)
    }
}

impl AsyncWrite for Impatient<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *self.stream).poll_write(context, bytes);
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        let patience = self.patience;
        ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(patience))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    /// hyper stops looking for a disconnect once a client has sent more than its request, be it one line end. It
    /// flushes whenever it wakes, so this looks instead. A socket has nothing to flush.
    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(match self.stream.poll_peek(context, &mut ReadBuf::new(&mut [0]))? {
            Poll::Ready(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        })
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_shutdown(context)
    }
}
