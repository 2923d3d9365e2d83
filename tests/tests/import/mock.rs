//! A small HTTP server on loopback, and the routes of a hub for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub authorization: Option<String>,
    pub start: Option<usize>,
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// Sends only so much of the body.
    pub cut: Option<usize>,
    /// Then says nothing until the client hangs up.
    pub stalls: bool,
    /// Sends no `Content-Length`.
    pub hides_length: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn json(value: Value) -> Self {
        Self::file(value.to_string().as_bytes(), None)
    }

    pub fn file(bytes: &[u8], start: Option<usize>) -> Self {
        match start {
            None => Self { body: bytes.into(), ..Self::status(200) },
            Some(start) => Self { body: bytes[start..].into(), ..Self::status(206) }
                .with("Content-Range", format!("bytes {start}-{}/{}", bytes.len() - 1, bytes.len())),
        }
    }
}

pub struct Server {
    pub url: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let (log, answer) = (server.log.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (log, answer) = (log.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = read_request(&stream)?;
                    log.lock().unwrap().push(request.clone());
                    send(stream, answer(&request)).ok()
                });
            }
        });
        server
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    /// The names of the files among [`Self::take_requests`].
    pub fn take_downloads(&self) -> Vec<String> {
        self.take_requests().iter().filter_map(|request| file_name(request).map(String::from)).collect()
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    };
    Some(Request {
        path: lines.first()?.split(' ').nth(1)?.to_owned(),
        authorization: header("authorization"),
        start: header("range")
            .and_then(|range| range.strip_prefix("bytes=")?.strip_suffix('-')?.parse().ok()),
    })
}

fn send(mut stream: TcpStream, reply: Reply) -> std::io::Result<()> {
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let (status, length) = (reply.status, reply.body.len());
    let announced = if reply.hides_length { String::new() } else { format!("Content-Length: {length}\r\n") };
    let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{announced}{headers}\r\n");
    stream.write_all(head.as_bytes())?;
    stream.write_all(&reply.body[..reply.cut.unwrap_or(length).min(length)])?;
    if reply.stalls {
        stream.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}

pub const REPO: &str = "owner/repo";

pub fn file_name(request: &Request) -> Option<&str> {
    request.path.strip_prefix("/owner/repo/resolve/c0ffee/")
}

/// The hub's description of a repository with these entries.
pub fn listing(siblings: impl IntoIterator<Item = Value>) -> Reply {
    Reply::json(json!({ "sha": "c0ffee", "siblings": siblings.into_iter().collect::<Value>() }))
}

/// A hub with one repository of these files.
pub fn serve(files: Vec<(String, Vec<u8>)>) -> Server {
    Server::start(move |request| match file_name(request) {
        Some(wanted) => {
            let file = files.iter().find(|(name, _)| name.replace(' ', "%20") == wanted);
            file.map_or(Reply::status(404), |(_, bytes)| Reply::file(bytes, request.start))
        }
        None => listing(files.iter().map(|(name, bytes)| json!({ "rfilename": name, "size": bytes.len() }))),
    })
}
