//! Chooses a proxy. ureq's own choice puts `all_proxy` before the variable of the scheme.

use ureq::{Proxy, ProxyProtocol};

use crate::environment::variable;

pub(super) fn from_env(is_https: bool) -> Option<Proxy> {
    choose(is_https, |name| variable(name)?.into_string().ok())
}

fn choose(is_https: bool, value_of: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
    let in_either_case = |name: &str| value_of(name).or_else(|| value_of(&name.to_uppercase()));
    let [https, http, all] =
        ["https_proxy", "http_proxy", "all_proxy"].map(|name| Proxy::new(in_either_case(name)?.trim()).ok());
    let (own, other) = if is_https { (https, http) } else { (http, https) };
    let is_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let proxy = own.or(all.clone().filter(is_http)).or(other).or(all)?;

    // Only a builder takes exceptions.
    let mut builder = Proxy::builder(proxy.protocol()).host(proxy.host()).port(proxy.port());
    if let Some(name) = proxy.username() {
        builder = builder.username(name);
    }
    if let Some(password) = proxy.password() {
        builder = builder.password(password);
    }
    let exceptions = in_either_case("no_proxy").unwrap_or_default();
    for host in exceptions.split(',').map(str::trim).filter(|host| !host.is_empty()) {
        builder = builder.no_proxy(host).no_proxy(&format!(".{host}"));
    }
    builder.build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(variables: &[(&str, &str)]) -> Option<Proxy> {
        choose(true, |name| variables.iter().find(|(key, _)| *key == name).map(|&(_, value)| value.into()))
    }

    #[test]
    fn a_socks_all_proxy_is_the_last_choice() {
        let socks = ("ALL_PROXY", "socks5h://socks.test");
        let (https, http) = (("HTTPS_PROXY", "https.test:1"), ("http_proxy", "http://http.test:2"));
        for (variables, host) in [
            (&[socks, http, https][..], "https.test"),
            (&[socks, http], "http.test"),
            (&[("all_proxy", "http://all.test"), http], "all.test"),
            (&[socks], "socks.test"),
        ] {
            assert_eq!(chosen(variables).unwrap().host(), host);
        }
        assert!(chosen(&[]).is_none());
    }

    #[test]
    fn credentials_and_exceptions_are_kept() {
        let proxy =
            chosen(&[("https_proxy", "http://me:p%40ss@p.test:9"), ("NO_PROXY", "a.test, b.test")]).unwrap();
        assert_eq!((proxy.username(), proxy.password(), proxy.port()), (Some("me"), Some("p@ss"), 9));
        for (url, is_direct) in
            [("https://b.test", true), ("https://cdn.a.test", true), ("https://ab.test", false)]
        {
            assert_eq!(proxy.is_no_proxy(&url.parse().unwrap()), is_direct, "{url}");
        }
    }
}
