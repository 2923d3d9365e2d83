//! Who may use the server: by the name that they reach it under, the page that they are, and their key.

use std::net::IpAddr;

use axum::http::header::{self, AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::error::{ApiError, Result};
use crate::options::{ServerError, ServerOptions};

const ANY: &str = "*";

pub struct Access {
    hosts: Vec<String>,
    origins: Vec<String>,
    key: Option<String>,
}

impl Access {
    pub fn new(options: &ServerOptions) -> Result<Self, ServerError> {
        let invalid = ServerError::InvalidOption;
        let host = |host: &String| {
            let name = host_name(host).filter(|name| name == ANY || !name.contains(ANY));
            name.ok_or_else(|| invalid(format!("{host:?} is not a host name such as example.com, or *")))
        };
        let origin = |origin: &String| {
            let complaint = || format!("{origin:?} is not an origin such as http://localhost:3000, or *");
            as_browsers_send(origin).ok_or_else(|| invalid(complaint()))
        };
        let key = options.api_key.clone();
        if key.as_ref().is_some_and(|key| key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(invalid("the API key must be printable ASCII with no spaces, and not empty".into()));
        }
        Ok(Self {
            hosts: options.allowed_hosts.iter().map(host).collect::<Result<_, _>>()?,
            origins: options.allowed_origins.iter().map(origin).collect::<Result<_, _>>()?,
            key,
        })
    }

    /// A page can point a name of its own at this machine, and then needs no leave to read from it. It cannot do
    /// that with an address or with `localhost`. No browser leaves the header out.
    pub fn check_host(&self, headers: &HeaderMap) -> Result<()> {
        let is_allowed = |name: String| {
            let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
            is_address || name == "localhost" || name.ends_with(".localhost") || lists(&self.hosts, &name)
        };
        let is_refused =
            |host: &&HeaderValue| !host.to_str().ok().and_then(host_name).is_some_and(is_allowed);
        headers.get_all(HOST).iter().find(is_refused).map_or(Ok(()), |host| {
            let message =
                format!("the host {host:?} is not allowed; start the server with --allow-host for it");
            Err(ApiError::new(StatusCode::FORBIDDEN, "host_not_allowed", message))
        })
    }

    /// The origin of the page that sent the request, if one did.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>> {
        let is_refused = |origin: &&HeaderValue| !origin.to_str().is_ok_and(|it| lists(&self.origins, it));
        headers.get_all(ORIGIN).iter().find(is_refused).map_or(Ok(headers.get(ORIGIN).cloned()), |origin| {
            let message =
                format!("the origin {origin:?} is not allowed; start the server with --allow-origin for it");
            Err(ApiError::new(StatusCode::FORBIDDEN, "origin_not_allowed", message))
        })
    }

    pub fn check_key(&self, headers: &HeaderMap) -> Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        let sent = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let message = match sent.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, sent)) if sent.trim().as_bytes().ct_eq(key.as_bytes()).into() => return Ok(()),
            Some(_) => "the API key is wrong",
            None => "the server needs its API key, as the header `Authorization: Bearer KEY`",
        };
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message))
    }
}

fn lists(list: &[String], name: &str) -> bool {
    list.iter().any(|entry| entry == ANY || entry.eq_ignore_ascii_case(name))
}

/// Without its port, and in lower case.
fn host_name(host: &str) -> Option<String> {
    let authority: Authority = host.parse().ok().filter(|_| !host.contains('@'))?;
    Some(authority.host().trim_end_matches('.').to_ascii_lowercase())
}

fn as_browsers_send(origin: &str) -> Option<String> {
    if origin == ANY || origin == "null" {
        return Some(origin.into());
    }
    let (scheme, host) = origin.trim_end_matches('/').split_once("://")?;
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    let is_valid = !scheme.is_empty() && !origin.contains(ANY) && host_name(host).is_some();
    is_valid.then(|| format!("{scheme}://{}", host.strip_suffix(usual_port).unwrap_or(host)))
}

/// Tells a browser that an allowed page may send the request that it asks about.
pub fn preflight(asked: &HeaderMap) -> Response {
    let allowed = [
        ("access-control-allow-methods", "GET, POST"),
        ("access-control-allow-private-network", "true"),
        ("access-control-max-age", "600"),
    ];
    let mut response = (StatusCode::NO_CONTENT, allowed).into_response();
    if let Some(names) = asked.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
    }
    response
}

/// Lets an allowed page read a response.
pub fn share(response: &mut Response, origin: HeaderValue) {
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("retry-after"));
    headers.insert(header::VARY, HeaderValue::from_static("origin"));
}
