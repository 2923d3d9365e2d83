//! Any bytes as a GGUF file. One that opens is read in full, written again, and offered as a model.
#![no_main]

use libfuzzer_sys::fuzz_target;
use quernel::{GgufWriter, LoadOptions, Metadata, Model, ModelFile, Tokenizer};
use quernel_core::gguf::{Gguf, Value};
use quernel_fuzz::or_good_error;

fn walk(value: Value) {
    if let Some(array) = value.as_array() {
        assert_eq!(array.iter().inspect(|&item| walk(item)).count(), array.len());
    }
}

fuzz_target!(|bytes: &[u8]| {
    let opened = or_good_error(ModelFile::from_bytes(bytes.into()));
    let Some(gguf) = or_good_error(Gguf::parse(bytes)) else { return assert!(opened.is_none()) };
    gguf.metadata().for_each(|(_, value)| walk(value));
    for tensor in gguf.tensors() {
        let values = tensor.rows().checked_mul(tensor.columns());
        assert_eq!(values.and_then(|values| tensor.ty.bytes_for(values)), Some(tensor.data.len()));
    }

    let Some(file) = opened else { return };
    let metadata = Metadata::from(&file);
    let list = file.tensors().iter().map(|tensor| (tensor.name(), tensor.ty(), tensor.dims()));
    let mut writer = GgufWriter::new(Vec::new(), &metadata, list).unwrap();
    file.tensors().iter().for_each(|tensor| writer.write_data(tensor.data()).unwrap());
    let copy = ModelFile::from_bytes(writer.finish().unwrap()).unwrap();
    assert!(Metadata::from(&copy) == metadata && copy.tensors().len() == file.tensors().len());
    for (new, old) in copy.tensors().iter().zip(file.tensors()) {
        assert!(
            (new.name(), new.ty(), new.dims(), new.data()) == (old.name(), old.ty(), old.dims(), old.data())
        );
    }

    or_good_error(Tokenizer::from_file(&file));
    let mut options = LoadOptions::default();
    options.pool = options.pool.threads(1);
    or_good_error(Model::load(file, &options));
});
