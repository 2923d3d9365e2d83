//! Hosts, origins and keys.

use quernel_server::{Server, ServerOptions};

use crate::support::{CHAT, Served, model, question, sized};

#[test]
fn only_addresses_localhost_and_allowed_names_are_answered() {
    let server = Served::new(&model("llama"), &sized(64).allowed_hosts(vec!["Box.example".into()]));
    let get = |host: &str| server.request("GET /v1/models", &[&format!("Host: {host}")], "");
    for host in
        ["localhost", "LOCALHOST:80", "app.localhost", "127.0.0.1:1", "[::1]:8080", "box.example.:8080"]
    {
        assert_eq!(get(host).status, 200, "{host}");
    }
    for host in
        ["other.example", "localhost.example", "127.0.0.1.example", "a@localhost", "a.box.example", ""]
    {
        assert_eq!(get(host).error(403)["code"], "host_not_allowed", "{host}");
    }
}

#[test]
fn only_allowed_pages_are_answered_and_may_read() {
    let options = sized(64).allowed_origins(vec!["https://App.example:443/".into()]).api_key("key".into());
    let server = Served::new(&model("llama"), &options);
    let (post, preflight, body) =
        (format!("POST {CHAT}"), format!("OPTIONS {CHAT}"), question("Hi").to_string());
    for origin in
        ["http://app.example", "https://app.example:8443", "https://app.example.other.example", "null"]
    {
        for line in [&post, &preflight] {
            let response =
                server.request(line, &[&format!("Origin: {origin}"), "Authorization: Bearer key"], &body);
            assert_eq!(response.error(403)["code"], "origin_not_allowed");
            assert_eq!(response.header("access-control-allow-origin"), None);
        }
    }
    let origin = "Origin: https://app.example";
    let asked = server.request(&preflight, &[origin, "Access-Control-Request-Headers: authorization"], "");
    assert_eq!(asked.header("access-control-allow-headers"), Some("authorization"));
    let answered = server.request(&post, &[origin, "Authorization: Bearer key"], &body);
    for (response, status) in [(asked, 204), (answered, 200), (server.request(&post, &[origin], &body), 401)]
    {
        assert_eq!(response.status, status);
        assert_eq!(response.header("access-control-allow-origin"), Some("https://app.example"));
    }
}

#[test]
fn by_default_no_page_is_answered() {
    let server = Served::new(&model("llama"), &sized(64));
    server.request("GET /v1/models", &["Origin: http://localhost"], "").error(403);
}

#[test]
fn all_but_health_need_the_key() {
    let options = sized(64).api_key("s3cret".into());
    assert!(!format!("{options:?}").contains("s3cret"));
    let server = Served::new(&model("llama"), &options);
    assert_eq!(server.get("/health").json()["status"], "ok");
    for line in ["GET /v1/models", "GET /metrics", "POST /v1/embeddings", "GET /absent"] {
        for sent in ["", "Bearer", "Bearer s3cre", "Bearer s3cret2", "Basic s3cret", "s3cret"] {
            let response = server.request(line, &[&format!("Authorization: {sent}")], "");
            assert_eq!(response.error(401)["code"], "invalid_api_key");
            assert_eq!(response.header("www-authenticate"), Some("Bearer"));
        }
    }
    assert_eq!(server.request("GET /metrics", &["Authorization: bearer s3cret"], "").status, 200);
}

#[test]
fn options_that_could_never_work_are_refused() {
    let options = ServerOptions::default;
    for (options, phrase) in [
        (options().api_key(String::new()), "API key"),
        (options().api_key("two words".into()), "API key"),
        (options().allowed_origins(vec!["app.example".into()]), "not an origin"),
        (options().allowed_origins(vec!["https://app.example/page".into()]), "not an origin"),
        (options().allowed_hosts(vec!["http://box.example".into()]), "not a host"),
        (options().allowed_hosts(vec!["*.example".into()]), "not a host"),
        (options().parallel(0), "at least one"),
    ] {
        assert!(Server::check(&options).unwrap_err().to_string().contains(phrase), "{phrase}");
    }
    Server::check(&options().allowed_hosts(vec!["*".into()]).allowed_origins(vec!["*".into()])).unwrap();
}
