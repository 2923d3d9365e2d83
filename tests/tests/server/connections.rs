//! Clients that leave, stall or crowd in, and a server that stops.

use std::net::TcpStream;
use std::time::Duration;

use quernel::Recipe;
use quernel_tests::Parts;
use serde_json::{Value, json};

use crate::support::{COMPLETIONS, Served, endless, load, model, roomy, sized, wait_until, with};

const SHORT: Duration = Duration::from_millis(200);

fn brief() -> Value {
    with(&endless(), json!({"max_tokens": 2}))
}

#[test]
fn a_full_queue_is_429_and_a_client_that_leaves_frees_its_place() {
    let server = Served::new(&model("llama"), &roomy().parallel(1).queue(1));
    for stream in [false, true] {
        let request = with(&endless(), json!({"stream": stream}));
        let running = server.start(COMPLETIONS, &request);
        server.wait_for("running", 1);
        let queued = server.start(COMPLETIONS, &request);
        server.wait_for("queued", 1);
        let refused = server.post(COMPLETIONS, &request);
        assert_eq!(
            (&refused.error(429)["code"], refused.header("retry-after")),
            (&json!("queue_full"), Some("1"))
        );
        drop(queued);
        server.wait_for("queued", 0);
        assert_eq!(server.metric("running"), 1);
        drop(running);
        server.wait_for("running", 0);
    }
    assert_eq!(server.metric("responses_total{status=\"429\"}"), 2);
    server.ask(COMPLETIONS, &brief());
}

#[test]
fn a_client_that_leaves_is_noticed_though_it_sent_more_than_its_request() {
    let (server, body) = (Served::new(&model("llama"), &roomy()), endless().to_string());
    let mut client = server.connect();
    client.write(&format!("POST {COMPLETIONS} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}\r\n", body.len()));
    server.wait_for("running", 1);
    drop(client);
    server.wait_for("running", 0);
}

#[test]
fn a_client_that_stops_reading_delays_nobody_and_is_dropped() {
    let options = roomy().transfer_timeout(Duration::from_secs(2)).alias("a long name ".repeat(10_000));
    let server = Served::new(&model("llama"), &options);
    // Each chunk has the name, so the socket's buffers soon fill.
    let mut stalled = server.start(COMPLETIONS, &with(&endless(), json!({"stream": true})));
    assert_eq!(stalled.head().status, 200);
    server.ask(COMPLETIONS, &brief());
    server.wait_for("running", 0);
}

#[test]
fn slow_headers_and_slow_bodies_are_cut_off() {
    let server = Served::new(&model("llama"), &sized(64).header_timeout(SHORT));
    assert_eq!(server.connect().rest(), "");
    assert!(!server.connect().write("GET /health HTTP/1.1\r\nHo").rest().contains("200"));

    let server = Served::new(&model("llama"), &sized(64).transfer_timeout(SHORT));
    let mut slow = server.connect();
    slow.write("POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{");
    slow.response().error(408);
    assert_eq!(slow.rest(), "");
}

#[test]
fn a_connection_serves_request_after_request_and_one_too_many_is_503() {
    let server =
        Served::new(&model("llama"), &sized(64).connections(1).header_timeout(Duration::from_secs(600)));
    let mut first = server.connect();
    for (body, status) in [(brief(), 200), (json!({}), 400), (with(&brief(), json!({"stream": true})), 200)] {
        assert_eq!(first.send("POST /v1/completions", &[], &body.to_string()).response().status, status);
    }
    assert_eq!(server.get("/health").error(503)["code"], "too_many_connections");
    drop(first);
    wait_until("the connection's place is free", || server.get("/health").status == 200);
}

#[test]
fn stopping_ends_open_replies_with_an_error() {
    let server = Served::new(&model("llama"), &roomy().parallel(2));
    let mut stream = server.start(COMPLETIONS, &with(&endless(), json!({"stream": true})));
    let head = stream.head();
    let [mut running, mut queued] = [(); 2].map(|()| server.start(COMPLETIONS, &endless()));
    server.wait_for("running", 2);
    server.wait_for("queued", 1);
    server.stopper.stop();

    let last: Value = serde_json::from_str(stream.finish(head).events().last().unwrap()).unwrap();
    for error in [&last["error"], &running.response().error(503), &queued.response().error(503)] {
        assert_eq!(error["code"], "shutting_down");
    }
}

#[test]
fn stopping_lets_a_reply_finish_within_the_grace_and_takes_no_more() {
    let server = Served::new(&model("llama"), &roomy().parallel(1).grace(Duration::from_secs(600)));
    let (mut idle, running) = (server.connect(), server.start(COMPLETIONS, &endless()));
    server.wait_for("running", 1);
    let mut queued = server.start(COMPLETIONS, &brief());
    server.wait_for("queued", 1);
    server.stopper.stop();

    assert_eq!(idle.rest(), "");
    wait_until("it no longer listens", || TcpStream::connect(server.address).is_err());
    drop(running);
    assert_eq!(queued.response().json()["usage"]["completion_tokens"], 2);
}

#[test]
fn a_failure_of_the_model_is_a_500_for_its_request_alone() {
    let mut parts = Parts::of("llama", Recipe::F16);
    let (_, _, dims, data) = parts.tensor("token_embd.weight");
    data[7 * dims[0] * 2..][..2].fill(0xff);
    let server = Served::new(&load(&parts), &sized(64));
    let poisoned = json!({"prompt": [7]});
    assert_eq!(server.post(COMPLETIONS, &poisoned).error(500)["type"], "server_error");
    let stream = server.post(COMPLETIONS, &with(&poisoned, json!({"stream": true})));
    let [event] = stream.events()[..] else { panic!("{stream:?}") };
    assert_eq!(serde_json::from_str::<Value>(event).unwrap()["error"]["type"], "server_error");
    server.ask(COMPLETIONS, &brief());
}
