//! A server on a thread, and a client that writes HTTP by hand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use quernel::{ContextOptions, LoadOptions, Model, PoolOptions, Recipe, Speculator};
use quernel_server::{Server, ServerOptions, Stopper};
use quernel_tests::Parts;
use serde_json::{Value, json};

pub const CHAT: &str = "/v1/chat/completions";
pub const COMPLETIONS: &str = "/v1/completions";

/// After this a test fails, where it would hang.
const PATIENCE: Duration = Duration::from_secs(120);

/// A model that runs on the caller's thread alone.
pub fn model(name: &str) -> Model {
    load(&Parts::of(name, Recipe::F16))
}

pub fn load(parts: &Parts) -> Model {
    parts.load(&LoadOptions::default().pool(PoolOptions::default().threads(1))).unwrap()
}

/// Options for sequences of so many tokens.
pub fn sized(size: usize) -> ServerOptions {
    ServerOptions::default().context(ContextOptions::default().size(size)).grace(Duration::ZERO)
}

/// Options under which [`endless`] takes far longer than any test.
pub fn roomy() -> ServerOptions {
    sized(200_000)
}

/// A completion that never chooses an end token.
pub fn endless() -> Value {
    json!({"prompt": "a", "temperature": 0, "logit_bias": {"64": 100}})
}

/// A chat request with one question.
pub fn question(text: &str) -> Value {
    json!({"messages": [{"role": "user", "content": text}], "seed": 1, "max_tokens": 12})
}

/// `request` with the members of `more`.
pub fn with(request: &Value, more: Value) -> Value {
    let mut request = request.clone();
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// Stops when it is dropped.
pub struct Served {
    pub address: SocketAddr,
    pub stopper: Stopper,
    thread: Option<JoinHandle<()>>,
}

impl Served {
    pub fn new(model: &Model, options: &ServerOptions) -> Self {
        Self::with_speculator(model, None, options)
    }

    pub fn with_speculator(model: &Model, speculator: Option<Speculator>, options: &ServerOptions) -> Self {
        let server =
            Server::new(model, speculator, TcpListener::bind("127.0.0.1:0").unwrap(), options).unwrap();
        Self {
            address: server.address(),
            stopper: server.stopper(),
            thread: Some(thread::spawn(|| server.run())),
        }
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Connection(BufReader::new(stream))
    }

    /// `line` is a method and a path.
    pub fn request(&self, line: &str, headers: &[&str], body: &str) -> Response {
        self.connect().send(line, headers, body).response()
    }

    pub fn get(&self, path: &str) -> Response {
        self.request(&format!("GET {path}"), &[], "")
    }

    /// Sends a request, and leaves its response to be read.
    pub fn start(&self, path: &str, body: &Value) -> Connection {
        let mut connection = self.connect();
        connection.send(&format!("POST {path}"), &[], &body.to_string());
        connection
    }

    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.start(path, body).response()
    }

    /// The body of a request that succeeded.
    #[track_caller]
    pub fn ask(&self, path: &str, body: &Value) -> Value {
        self.post(path, body).json()
    }

    /// `name` is without `quernel_`.
    pub fn metric(&self, name: &str) -> u64 {
        let (text, start) = (self.get("/metrics").body, format!("quernel_{name} "));
        text.lines().find_map(|line| line.strip_prefix(&start)).expect(name).parse().unwrap()
    }

    pub fn wait_for(&self, metric: &str, value: u64) {
        wait_until(&format!("{metric} is {value}"), || self.metric(metric) == value);
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.stopper.stop();
        assert!(self.thread.take().unwrap().join().is_ok() || thread::panicking());
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn write(&mut self, text: &str) -> &mut Self {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
        self
    }

    /// Adds the body's length, and a `Host` unless there is one.
    pub fn send(&mut self, line: &str, headers: &[&str], body: &str) -> &mut Self {
        let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then_some(&"Host: localhost");
        let headers: String = headers.iter().chain(host).map(|header| format!("{header}\r\n")).collect();
        self.write(&format!("{line} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()))
    }

    /// A response without its body.
    pub fn head(&mut self) -> Response {
        let status = self.line().split(' ').nth(1).expect("a status line").parse().unwrap();
        let headers = std::iter::from_fn(|| Some(self.line()).filter(|line| !line.is_empty())).collect();
        Response { status, headers, body: String::new() }
    }

    /// The next chunk of a stream, unless it has ended.
    pub fn chunk(&mut self) -> Option<String> {
        let len = usize::from_str_radix(&self.line(), 16).unwrap();
        let chunk = self.text(len);
        assert_eq!(self.line(), "");
        (len > 0).then_some(chunk)
    }

    pub fn response(&mut self) -> Response {
        let head = self.head();
        self.finish(head)
    }

    /// Reads the body that goes with `head`, or the rest of its stream.
    pub fn finish(&mut self, head: Response) -> Response {
        let body = match head.header("transfer-encoding") {
            Some(_) => std::iter::from_fn(|| self.chunk()).collect(),
            None => self.text(head.header("content-length").map_or(0, |len| len.parse().unwrap())),
        };
        Response { body, ..head }
    }

    /// Waits until the server closes it, and returns what came before.
    pub fn rest(&mut self) -> String {
        let mut text = String::new();
        self.0.read_to_string(&mut text).unwrap();
        text
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    fn text(&mut self, len: usize) -> String {
        let mut bytes = vec![0; len];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    headers: Vec<String>,
    pub body: String,
}

impl Response {
    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(
            (self.status, self.header("content-type")),
            (200, Some("application/json")),
            "{}",
            self.body
        );
        serde_json::from_str(&self.body).unwrap()
    }

    /// The data of each event of a stream.
    #[track_caller]
    pub fn events(&self) -> Vec<&str> {
        assert!(self.header("content-type").unwrap().starts_with("text/event-stream"), "{}", self.body);
        self.body.split_terminator("\n\n").map(|event| event.strip_prefix("data: ").unwrap()).collect()
    }

    /// The chunks of a stream that ended well.
    #[track_caller]
    pub fn chunks(&self) -> Vec<Value> {
        let mut events = self.events();
        assert_eq!(events.pop(), Some("[DONE]"));
        events.iter().map(|event| serde_json::from_str(event).unwrap()).collect()
    }

    /// Checks for this status and OpenAI's shape, and returns the error.
    #[track_caller]
    pub fn error(&self, status: u16) -> Value {
        assert_eq!(
            (self.status, self.header("content-type")),
            (status, Some("application/json")),
            "{}",
            self.body
        );
        let error = serde_json::from_str::<Value>(&self.body).unwrap()["error"].take();
        assert!(["message", "type", "code"].iter().all(|key| error[key].is_string()), "{error}");
        assert!(error.get("param").is_some(), "{error}");
        error
    }
}

/// What the chunks of a stream have at `pointer` in one choice: strings or lists, joined.
pub fn joined(chunks: &[Value], index: usize, pointer: &str) -> Value {
    let choices = chunks.iter().flat_map(|chunk| chunk["choices"].as_array().unwrap());
    let parts =
        choices.filter(|choice| choice["index"] == index).filter_map(|choice| choice.pointer(pointer));
    parts.fold(Value::Null, |whole, part| match (whole, part) {
        (Value::String(text), Value::String(more)) => json!(text + more),
        (Value::Array(items), Value::Array(more)) => json!([&items[..], more].concat()),
        (whole, Value::Null) => whole,
        (_, part) => part.clone(),
    })
}
