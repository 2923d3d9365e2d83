//! The sizes of a mixture of experts.

use quernel_engine::internal::Experts;

use super::ImportError;
use super::settings::Settings;

#[derive(Clone, Copy, Default)]
pub(super) struct Mixture {
    pub count: u32,
    /// How many each token uses.
    used: u32,
    /// The feed-forward size of each.
    pub size: u32,
    /// That of the expert that all tokens use, or zero.
    pub shared_size: u32,
    /// The leading layers that have a dense network instead.
    pub dense_layers: u32,
}

impl Mixture {
    pub fn read(settings: &Settings) -> Result<Option<Self>, ImportError> {
        const SWITCH: &str = "enable_moe_block";
        const DENSE: &str = "num_dense_layers";
        let Settings { json, family, .. } = settings;
        let is_asked_for = json.flag(SWITCH)? == Some(true);
        if settings.knows(SWITCH) && !is_asked_for {
            return Ok(None);
        }
        if family.experts.is_none() {
            let counts =
                ["num_experts", "num_local_experts", "n_routed_experts"].map(|key| json.value[key].as_u64());
            if is_asked_for || counts.into_iter().any(|count| count > Some(1)) {
                let what = format!("the mixture-of-experts model `{}`", settings.model_type);
                return Err(json.unsupported(what, "dense models of that type"));
            }
            return Ok(None);
        }
        let either = |usual, other| json.size(if json.has(other) { other } else { usual }, None);
        let count = either("num_experts", "num_local_experts")?;
        let used = either("num_experts_per_tok", "top_k_experts")?;
        if used > count {
            return Err(json.invalid(format!("each token is to use {used} experts, but there are {count}")));
        }
        let has_shared = family.experts == Some(Experts::WithShared);
        Ok(Some(Self {
            count,
            used,
            size: json.size("moe_intermediate_size", None)?,
            shared_size: if has_shared { json.size("shared_expert_intermediate_size", None)? } else { 0 },
            dense_layers: if settings.knows(DENSE) { json.count(DENSE)?.unwrap_or(0) } else { 0 },
        }))
    }

    pub fn keys(self) -> impl Iterator<Item = (&'static str, u32)> {
        let keys = [
            ("expert_count", self.count),
            ("expert_used_count", self.used),
            ("expert_feed_forward_length", self.size),
            ("expert_shared_feed_forward_length", self.shared_size),
            ("leading_dense_block_count", self.dense_layers),
        ];
        keys.into_iter().filter(|&(_, count)| count > 0)
    }
}
