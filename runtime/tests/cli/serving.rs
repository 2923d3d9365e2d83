//! `serve`, as a process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::Desk;

struct Serving {
    child: Child,
    address: String,
}

impl Serving {
    fn start(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim_end().strip_prefix("listening on http://").expect(&line).into();
        Self { child, address }
    }

    fn chat(&self, key: &str, request: &Value) -> Value {
        let (mut stream, body) = (TcpStream::connect(&self.address).unwrap(), request.to_string());
        let head = format!("Authorization: Bearer {key}\r\nContent-Length: {}", body.len());
        write!(stream, "POST /v1/chat/completions HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn it_answers_as_run_does_logs_nothing_and_ends_cleanly_on_a_signal() {
    let desk = Desk::with("llama");
    let expected = desk.run("run m.gguf Hi -n 12 --seed 5 --top-k 3");
    let request =
        json!({"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 12, "seed": 5, "top_k": 3});
    for signal in ["INT", "TERM"] {
        let mut command = desk.command("serve --port 0", &[desk.path().join("m.gguf").to_str().unwrap()]);
        command.env("QUERNEL_API_KEY", "key");
        let mut server = Serving::start(command);
        assert!(server.address.starts_with("127.0.0.1:"));
        assert_eq!(server.chat("other", &request)["error"]["code"], "invalid_api_key");
        let reply = server.chat("key", &request);
        let printed = |c: char| match c.is_control() && !"\t\r\n".contains(c) {
            true => c.escape_default().to_string(),
            false => c.to_string(),
        };
        let text = reply["choices"][0]["message"]["content"].as_str().unwrap();
        assert_eq!(text.chars().map(printed).collect::<String>() + "\n", expected.text());
        assert_eq!(reply["model"], "m");

        let kill = format!("kill -{signal} {}", server.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let mut log = String::new();
        server.child.stderr.take().unwrap().read_to_string(&mut log).unwrap();
        assert_eq!((server.child.wait().unwrap().code(), &*log), (Some(0), ""));
    }
}

#[test]
fn bad_options_and_a_taken_port_are_found_before_the_model_is_looked_for() {
    let desk = Desk::with("llama");
    for (options, phrase) in [
        ("--api-key=", "API key"),
        ("--allow-origin app.example", "not an origin"),
        ("--parallel 0", "--parallel"),
        ("--draft-model m.gguf --batch 1", "--batch"),
    ] {
        desk.run(&format!("serve absent.gguf {options}")).assert_fails(2, phrase);
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    desk.run(&format!("serve absent.gguf --port {}", taken.local_addr().unwrap().port()))
        .assert_fails(1, "--port");
}
