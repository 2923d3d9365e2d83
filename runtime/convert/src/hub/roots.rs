//! The certificate authorities that are trusted.

use std::path::{Path, PathBuf};

use ureq::tls::{Certificate, PemItem, RootCerts, parse_pem};

use super::HubError;
use crate::disk::names_in;
use crate::environment::variable;

/// Since Android 14 the first is kept up to date, and replaces the second.
const ANDROID_STORES: [&str; 2] = ["/apex/com.android.conscrypt/cacerts", "/system/etc/security/cacerts"];

pub(super) fn trusted(is_https: bool) -> Result<RootCerts, HubError> {
    if !cfg!(target_os = "android") {
        return Ok(RootCerts::PlatformVerifier);
    }
    // Android's verifier panics unless a Java machine was handed to it, so its files are read instead.
    let chosen = ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(variable).map(PathBuf::from);
    first_store(chosen.chain(ANDROID_STORES.map(PathBuf::from)), is_https)
}

fn first_store(stores: impl IntoIterator<Item = PathBuf>, is_needed: bool) -> Result<RootCerts, HubError> {
    match stores.into_iter().map(|store| certificates(&store)).find(|found| !found.is_empty()) {
        None if is_needed => Err(HubError::Setting {
            variable: "SSL_CERT_FILE",
            reason: "the system's certificates cannot be read, so it must name a PEM file of them".to_owned(),
        }),
        found => Ok(found.unwrap_or_default().into()),
    }
}

/// Those in a PEM file, or in a folder of them.
fn certificates(store: &Path) -> Vec<Certificate<'static>> {
    let files = names_in(store).into_iter().map(|name| store.join(name)).chain([store.into()]);
    let mut found = Vec::new();
    for pem in files.filter(|path| path.is_file()).filter_map(|path| std::fs::read(path).ok()) {
        found.extend(parse_pem(&pem).map_while(Result::ok).filter_map(|item| match item {
            PemItem::Certificate(certificate) => Some(certificate),
            _ => None,
        }));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_store_with_certificates_is_used_and_none_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        // Android's files go on with a description.
        let pem = "-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----\nCertificate:\n    Data:\n";
        std::fs::write(folder.path().join("01419da9.0"), pem).unwrap();
        std::fs::write(folder.path().join("notes"), "none here").unwrap();
        let [absent, file] = ["absent", "01419da9.0"].map(|name| folder.path().join(name));
        for store in [folder.path().into(), file] {
            let Ok(RootCerts::Specific(found)) = first_store([absent.clone(), store], true) else { panic!() };
            assert_eq!(found.iter().map(Certificate::der).collect::<Vec<_>>(), [[1, 2, 3]]);
        }
        assert!(first_store([absent.clone()], true).unwrap_err().to_string().contains("SSL_CERT_FILE"));
        assert!(first_store([absent], false).is_ok());
    }
}
