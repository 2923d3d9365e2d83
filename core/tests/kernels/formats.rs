//! A build has the formats that `QUERNEL_FORMATS` named, and refuses the others.

use quernel_core::cq::{Codec, FileError, Header};
use quernel_core::{Cpu, Error, Format, Matrix, TensorType, decode};

use crate::cq_files::Kind;

fn is_chosen(name: &str) -> bool {
    let list = option_env!("QUERNEL_FORMATS").unwrap_or_default().split(',').map(str::trim);
    let names: Vec<_> = list.filter(|name| !name.is_empty()).collect();
    names.is_empty() || names.iter().any(|chosen| chosen.eq_ignore_ascii_case(name))
}

#[test]
fn every_format_decodes_and_the_chosen_ones_have_kernels() {
    let decodes =
        |ty: &TensorType| decode(*ty, &vec![0; ty.block_bytes()], &mut vec![0.0; ty.block_values()]);
    assert_eq!(TensorType::ALL.iter().flat_map(decodes).count(), 28);
    for ty in TensorType::ALL {
        assert_eq!(Format::of(*ty).is_some(), decodes(ty).is_ok() && is_chosen(ty.name()), "{ty}");
    }
}

#[test]
fn a_constant_makes_a_matrix_only_if_it_was_chosen() {
    for format in [Format::F32, Format::Q8_0, Format::Q4_K, Format::IQ2_XS] {
        let (ty, block) = (format.ty(), vec![0; format.ty().block_bytes()]);
        let refusal = Matrix::new(Cpu::best(), format, &block, 1, ty.block_values()).err();
        assert_eq!(refusal, (!is_chosen(ty.name())).then_some(Error::Unsupported(ty)));
        assert_eq!(format.decode(&block, &mut vec![0.0; ty.block_values()]), Ok(()));
    }
}

#[test]
fn cq_opens_only_if_it_was_chosen() {
    let file = Kind { bits: 4, group: 32, columns: 32, interleaved: false, orthogonal: false }.file(4, 1);
    let header = Header::parse(&file).unwrap();
    let refusal = Codec::new(&header, &file[header.metadata()]).err();
    assert_eq!(refusal, (!is_chosen("cq")).then_some(FileError::LeftOut));
}
