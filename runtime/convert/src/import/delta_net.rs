//! The sizes of a gated delta network, and the order of its heads.

use quernel_engine::internal::LARGEST_HEAD;

use super::ImportError;
use super::json::Json;

#[derive(Clone, Copy, Default)]
pub(super) struct DeltaNet {
    /// The size of a key head, and of a value head.
    pub head: u32,
    pub key_heads: u32,
    pub value_heads: u32,
}

impl DeltaNet {
    pub fn read(json: &Json) -> Result<Self, ImportError> {
        let head = json.size("linear_key_head_dim", Some(128))?;
        let key_heads = json.size("linear_num_key_heads", Some(16))?;
        let value_heads = json.size("linear_num_value_heads", Some(32))?;
        if json.size("linear_value_head_dim", Some(128))? != head {
            return Err(json.unsupported("this `linear_value_head_dim`", "the same as `linear_key_head_dim`"));
        }
        if !value_heads.is_multiple_of(key_heads) {
            return Err(json.invalid("`linear_num_value_heads` is not a multiple of `linear_num_key_heads`"));
        }
        if head as usize > LARGEST_HEAD || value_heads.checked_mul(3 * head).is_none() {
            return Err(json.invalid("`linear_key_head_dim` or `linear_num_value_heads` is over the limit"));
        }
        Ok(Self { head, key_heads, value_heads })
    }

    pub fn keys(self) -> [(&'static str, u32); 4] {
        [
            ("ssm.state_size", self.head),
            ("ssm.group_count", self.key_heads),
            ("ssm.time_step_rank", self.value_heads),
            ("ssm.inner_size", self.value_heads * self.head),
        ]
    }

    /// Whether GGUF has the value heads in another order than a checkpoint.
    pub fn reorders(self) -> bool {
        self.value_heads > self.key_heads
    }

    /// Where a checkpoint has each of GGUF's value heads. It keeps those of one key head together, while GGUF
    /// deals them out to the key heads in turn.
    pub fn stored_heads(self) -> impl Iterator<Item = usize> {
        let (keys, values) = (self.key_heads as usize, self.value_heads as usize);
        (0..values).map(move |head| head % keys * (values / keys) + head / keys)
    }
}
