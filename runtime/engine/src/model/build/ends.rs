//! Builds what stands around the layers: a decoder's head, or an encoder's tables and classifier.

use quernel_base::error::Error;

use super::Builder;
use crate::family::FINAL_NORM;
use crate::model::graph::{Decoder, Encoder, Ends};
use crate::model::weights::Weights;

/// Heads that the logits do not pass through, and that embeddings would have to.
pub(crate) const OTHER_HEADS: [&str; 5] =
    ["cls.output.weight", "cls.output.bias", "dense_2.weight", "dense_2.bias", "dense_3.weight"];

impl Builder<'_> {
    pub(super) fn ends(&mut self, embedding: &mut Weights) -> Result<Ends, Error> {
        match self.family.is_encoder {
            true => self.encoder().map(Ends::Encoder),
            false => self.decoder(embedding).map(Ends::Decoder),
        }
    }

    fn decoder(&mut self, embedding: &mut Weights) -> Result<Decoder, Error> {
        let (has_head, width) = (self.tensors.has("output.weight"), self.config.width);
        let mut head =
            has_head.then(|| self.tensors.matrix("output.weight", embedding.rows, width)).transpose()?;
        let used = head.as_mut().unwrap_or(embedding);
        self.tensors.add_scale_and_bias("output", used)?;
        used.amplify(self.config.multipliers.logits);
        OTHER_HEADS.iter().for_each(|name| self.tensors.ignore(name));
        let final_norm = if self.tensors.has(FINAL_NORM) { FINAL_NORM } else { self.family.final_norm };
        Ok(Decoder {
            final_norm: self.tensors.vector(final_norm, width)?,
            head,
            logit_cap: self.config.logit_cap,
        })
    }

    fn encoder(&mut self) -> Result<Encoder, Error> {
        let (tensors, width) = (&mut self.tensors, self.config.width);
        let (types, positions) = ("token_types.weight", "position_embd.weight");
        let mut rows_of = |name| tensors.has(name).then(|| tensors.rows(name)).transpose();
        let (type_count, labels) = (rows_of(types)?, rows_of("cls.output.weight")?);
        let pooler = tensors.has("cls.weight").then(|| tensors.product("cls", width, width)).transpose()?;
        let classifier = labels.map(|rows| tensors.product("cls.output", rows, width)).transpose()?;
        let position_count = self.family.has_learned_positions.then_some(self.config.trained_context);
        Ok(Encoder {
            token_types: type_count.map(|rows| tensors.matrix(types, rows, width)).transpose()?,
            positions: position_count.map(|rows| tensors.matrix(positions, rows, width)).transpose()?,
            norm: self.layer_norm("token_embd_norm")?,
            classifier,
            pooler,
        })
    }
}
