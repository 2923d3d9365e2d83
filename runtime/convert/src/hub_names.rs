//! What a name on the hub looks like. A build that cannot download still has to tell one from a path.

pub(crate) const HUB_HOSTS: [&str; 4] = ["hf.co", "huggingface.co", "www.hf.co", "www.huggingface.co"];

/// Whether an owner or a repository can have this name.
pub(crate) fn is_hub_name(name: &str) -> bool {
    (1..=96).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && name.trim_matches('.') == name
}
