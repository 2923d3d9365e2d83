//! HTTP requests for one repository. Redirects are followed here, to decide who sees the token.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quernel_base::printable::printable;
use ureq::http::{HeaderValue, Response, Uri};
use ureq::tls::TlsConfig;
use ureq::{Agent, Body};

use super::{HubError, HubSettings, MAIN, at_revision, proxy, retry, roots};

const MAX_REDIRECTS: usize = 10;
const ESCAPED_IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_NAME.remove(b'/');

pub(super) struct Client {
    agent: Agent,
    endpoint: String,
    origin: Origin,
    authorization: Option<HeaderValue>,
    repo: String,
    revision: String,
}

#[derive(PartialEq)]
struct Origin {
    secure: bool,
    host: String,
    port: u16,
}

impl Origin {
    fn of(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        let (secure, usual_port) = match uri.scheme_str()? {
            "https" => (true, 443),
            "http" => (false, 80),
            _ => return None,
        };
        Some(Self { secure, host: uri.host()?.to_lowercase(), port: uri.port_u16().unwrap_or(usual_port) })
    }
}

impl Client {
    pub fn new(settings: &HubSettings, repo: &str, revision: &str) -> Result<Self, HubError> {
        let endpoint = settings.endpoint.trim_end_matches('/').to_owned();
        let origin = Origin::of(&endpoint).ok_or_else(|| HubError::Setting {
            variable: "HF_ENDPOINT",
            reason: format!("\"{}\" is not an address like https://huggingface.co", printable(&endpoint)),
        })?;
        let token = settings.token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        let authorization = token.map(bearer).transpose()?;
        let timeout = Some(settings.timeout);
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds in a sixth of the time"
        )]
        let crypto = std::sync::Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(roots::trusted(origin.secure)?)
            .unversioned_rustls_crypto_provider(crypto);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy::from_env(origin.secure))
            .user_agent(concat!("quernel/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        #[cfg(feature = "mock-hub")]
        let config = config.middleware(super::mock::intercept);
        Ok(Self {
            agent: config.build().new_agent(),
            endpoint,
            origin,
            authorization,
            repo: repo.to_owned(),
            revision: revision.to_owned(),
        })
    }

    pub fn api_url(&self, route: &str) -> String {
        format!("{}/api/models/{}{route}", self.endpoint, self.repo)
    }

    pub fn listing_url(&self) -> String {
        self.api_url(&match &*self.revision {
            MAIN => "?blobs=true".to_owned(),
            revision => format!("/revision/{}?blobs=true", utf8_percent_encode(revision, ESCAPED_IN_NAME)),
        })
    }

    pub fn file_url(&self, commit: &str, name: &str) -> String {
        format!(
            "{}/{}/resolve/{commit}/{}",
            self.endpoint,
            self.repo,
            utf8_percent_encode(name, ESCAPED_IN_PATH)
        )
    }

    /// Asks for `url` from byte `start` on. `what` names it in errors. The answer is a success.
    pub fn get(&self, url: &str, start: u64, what: &str) -> Result<Response<Body>, HubError> {
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let origin = Origin::of(&url).ok_or_else(|| self.malformed("it redirects to a bad address"))?;
            if self.origin.secure && !origin.secure {
                return Err(self.malformed("it redirects from https to http"));
            }
            let mut request = self.agent.get(&url);
            if let Some(authorization) = self.authorization.as_ref().filter(|_| origin == self.origin) {
                request = request.header("Authorization", authorization);
            }
            if start > 0 {
                request = request.header("Range", format!("bytes={start}-"));
            }
            let response = request.call().map_err(|error| unreachable(&origin, error))?;
            match header(&response, "location") {
                _ if response.status().is_success() => return Ok(response),
                Some(location) if response.status().is_redirection() => url = join(&url, location),
                _ => return Err(self.refusal(&response, &origin, what)),
            }
        }
        Err(self.malformed("it redirects without end"))
    }

    fn refusal(&self, response: &Response<Body>, origin: &Origin, what: &str) -> HubError {
        let (repo, status) = (self.repo.clone(), response.status().as_u16());
        let host = origin.host.clone();
        match (header(response, "x-error-code"), status) {
            (Some("RevisionNotFound"), _) => HubError::NoRevision { repo, revision: self.revision.clone() },
            (Some("GatedRepo"), _) => HubError::Gated { page: format!("{}/{repo}", self.endpoint), repo },
            (Some("RepoNotFound"), _) => HubError::NotFound { repo },
            // Without a token, the hub answers alike for private and for absent repositories.
            (_, 401) if self.authorization.is_none() && what == self.repo => HubError::NotFound { repo },
            (_, 404) if what == self.repo => HubError::NotFound { repo: at_revision(&repo, &self.revision) },
            (_, 401 | 403) if *origin == self.origin => HubError::Denied { repo, status },
            _ => match retry::wait_asked(response) {
                Some(seconds) => HubError::Busy { host, status, seconds },
                None => HubError::Status { host, status, what: printable(what).to_string() },
            },
        }
    }

    pub fn repo(&self) -> &str {
        &self.repo
    }

    pub fn malformed(&self, reason: impl Display) -> HubError {
        HubError::Malformed { repo: self.repo.clone(), reason: reason.to_string() }
    }

    /// The error for an answer from something between here and the hub.
    pub fn intercepted(&self, what: &str) -> HubError {
        let what = printable(what);
        self.malformed(format!(
            "something else came in place of {what}, as from a network that wants you to sign in"
        ))
    }

    /// The error for an answer that broke off.
    pub fn interrupted(&self, reason: impl Display) -> HubError {
        unreachable(&self.origin, reason)
    }
}

fn bearer(token: &str) -> Result<HeaderValue, HubError> {
    let reason = "it holds characters that no token has".to_owned();
    let mut value = HeaderValue::from_str(&format!("Bearer {token}"))
        .map_err(|_| HubError::Setting { variable: "HF_TOKEN", reason })?;
    value.set_sensitive(true);
    Ok(value)
}

fn unreachable(origin: &Origin, reason: impl Display) -> HubError {
    HubError::Unreachable { host: origin.host.clone(), reason: printable(&reason.to_string()).to_string() }
}

pub(super) fn header<'a, B>(response: &'a Response<B>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The address that `location` means, in an answer from the absolute address `base`.
pub(super) fn join(base: &str, location: &str) -> String {
    let base = base.split('?').next().unwrap_or(base);
    let (scheme, rest) = base.split_once("://").unwrap_or_default();
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{host}{location}")
    } else if Origin::of(location).is_some() {
        location.to_owned()
    } else {
        format!("{scheme}://{host}/{}{location}", path.trim_end_matches(|c| c != '/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_resolve_as_in_a_browser() {
        let base = "https://hub.test/a/b?to=/c";
        assert_eq!(join(base, "/x?u=https://y"), "https://hub.test/x?u=https://y");
        assert_eq!(join(base, "//cdn.test/x"), "https://cdn.test/x");
        assert_eq!(join(base, "http://cdn.test/x"), "http://cdn.test/x");
        assert_eq!(join(base, "x"), "https://hub.test/a/x");
    }

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        let hub = Origin::of("https://hub.test");
        assert!(Origin::of("https://HUB.test:443/x") == hub);
        for other in
            ["http://hub.test", "https://hub.test:444", "https://cdn.hub.test", "https://hub.test@x.test"]
        {
            assert!(Origin::of(other) != hub, "{other}");
        }
    }
}
