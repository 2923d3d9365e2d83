// Written by `.ci/released record`. Never edit it: programs in use rely on every line.
#![allow(warnings)]
use quernel_core as qc;
use quernel as q;
macro_rules! method { ($T:ty, $f:ident $(::<$($G:tt),*>)? ($a:ident $(, $b:ident)*)) => {
    if true { $a.$f $(::<$($G),*>)? ($($b),*) } else { <$T>::$f $(::<$($G),*>)? ($a $(, $b)*) }
} }
fn _0(a: q::Activity) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _1() -> [q::Activity; 3] { [q::Activity::Downloading, q::Activity::Converting, q::Activity::Calibrating] }
fn _2(a: &q::Canceller) { method!(q::Canceller, cancel(a)) }
fn _3(a: &q::Canceller) { method!(q::Canceller, reset(a)) }
fn _4(a: q::Canceller) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _5(a: &mut q::ChatOptions) -> (*mut Option<bool>, *mut bool) { (&raw mut a.thinking, &raw mut a.generation_prompt) }
fn _6(a: q::ChatOptions) -> impl Clone + Copy + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _7(a: &q::ChatTemplate, b: &q::Tokenizer, c: &[q::Message], d: q::ChatOptions) -> Result<String, q::TokenError> { method!(q::ChatTemplate, render(a, b, c, d)) }
fn _8(a: &q::ChatTemplate, b: &q::Tokenizer, c: &[q::Message], d: q::ChatOptions) -> Result<Vec<u32>, q::TokenError> { method!(q::ChatTemplate, encode(a, b, c, d)) }
fn _9(a: &q::ModelFile) -> Result<q::ChatTemplate, q::TokenError> { <q::ChatTemplate>::from_file(a) }
fn _10(a: &str) -> Result<q::ChatTemplate, q::TokenError> { <q::ChatTemplate>::new(a) }
fn _11(a: q::ChatTemplate) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug { a }
fn _12(a: &mut q::Context, b: &[u32], c: impl FnMut(usize, &[f32])) -> Result<(), q::Error> { method!(q::Context, evaluate_each(a, b, c)) }
fn _13(a: &mut q::Context, b: bool) { method!(q::Context, set_profiling(a, b)) }
fn _14(a: &mut q::Context, b: usize) { method!(q::Context, rewind(a, b)) }
fn _15(a: &q::Context) -> impl Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Context, profile(a)) }
fn _16(a: &q::Context) -> impl Send + Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Context, profile(a)) }
fn _17(a: &q::Context) -> impl Sync + Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Context, profile(a)) }
fn _18(a: &q::Context) -> q::Canceller { method!(q::Context, canceller(a)) }
fn _19(a: &q::Context) -> u64 { method!(q::Context, evaluated(a)) }
fn _20(a: &q::Context) -> usize { method!(q::Context, batch(a)) }
fn _21(a: &q::Context) -> usize { method!(q::Context, capacity(a)) }
fn _22(a: q::Context) -> impl Send + Sync + Unpin + std::fmt::Debug { a }
fn _23<'s>(a: &'s mut q::Context, b: &[q::Message], c: &q::GenerateOptions) -> Result<q::Generation<'s>, q::Error> { method!(q::Context, answer(a, b, c)) }
fn _24<'s>(a: &'s mut q::Context, b: &[u32]) -> Result<&'s [f32], q::Error> { method!(q::Context, evaluate(a, b)) }
fn _25<'s>(a: &'s mut q::Context, b: &[u32]) -> Result<&'s [f32], q::Error> { method!(q::Context, evaluate_prompt(a, b)) }
fn _26<'s>(a: &'s mut q::Context, b: &[u32], c: &q::GenerateOptions) -> Result<q::Generation<'s>, q::Error> { method!(q::Context, generate(a, b, c)) }
fn _27<'s>(a: &'s mut q::Context, b: &str, c: &q::GenerateOptions) -> Result<q::Generation<'s>, q::Error> { method!(q::Context, complete(a, b, c)) }
fn _28<'s>(a: &'s q::Context) -> &'s [u32] { method!(q::Context, tokens(a)) }
fn _29<'s>(a: &'s q::Context) -> &'s q::Model { method!(q::Context, model(a)) }
fn _30(a: &mut q::ContextOptions) -> (*mut Option<usize>, *mut Option<usize>) { (&raw mut a.size, &raw mut a.batch) }
fn _31(a: q::ContextOptions) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _32(a: &q::CqTensor) -> &'static str { method!(q::CqTensor, type_name(a)) }
fn _33(a: &q::CqTensor) -> usize { method!(q::CqTensor, columns(a)) }
fn _34(a: &q::CqTensor) -> usize { method!(q::CqTensor, rows(a)) }
fn _35(a: &q::CqTensor, b: usize, c: &mut [f32]) { method!(q::CqTensor, decode_row(a, b, c)) }
fn _36(a: q::CqTensor) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _37(a: q::Error) -> impl From<q::FileError> + From<q::ImportError> + From<q::PoolOptionsError> + From<q::TokenError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _38(a: usize, b: usize) -> q::Error { q::Error::ContextFull { needed: a, capacity: b } }
fn _39() -> [q::Error; 3] { [q::Error::EmptyInput, q::Error::Cancelled, q::Error::NotFinite] }
fn _40(a: q::FileError) -> q::Error { q::Error::File(a) }
fn _41(a: Box<q::ImportError>) -> q::Error { q::Error::Import(a) }
fn _42(a: &'static str, b: usize, c: usize) -> q::Error { q::Error::InvalidOption { option: a, value: b, most: c } }
fn _43(a: qc::Level) -> q::Error { q::Error::Level { level: a } }
fn _44(a: String) -> q::Error { q::Error::MissingTensor { name: a } }
fn _45(a: std::io::Error) -> q::Error { q::Error::OutOfMemory(a) }
fn _46(a: q::PoolOptionsError) -> q::Error { q::Error::Pool(a) }
fn _47(a: String, b: [usize; 2], c: [usize; 2]) -> q::Error { q::Error::TensorShape { name: a, expected: b, found: c } }
fn _48(a: q::TokenError) -> q::Error { q::Error::Token(a) }
fn _49(a: u32, b: usize) -> q::Error { q::Error::UnknownToken { token: a, vocab_size: b } }
fn _50(a: String, b: String) -> q::Error { q::Error::Unsupported { what: a, supported: b } }
fn _51(a: q::FileError) -> impl Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _52(a: Box<q::ImportError>) -> q::FileError { q::FileError::Bundle(a) }
fn _53(a: Option<std::path::PathBuf>, b: Option<String>, c: qc::cq::FileError) -> q::FileError { q::FileError::Cq { path: a, tensor: b, error: c } }
fn _54(a: u32) -> q::FileError { q::FileError::CqVersion { version: a } }
fn _55(a: Option<std::path::PathBuf>, b: q::ForeignFile) -> q::FileError { q::FileError::Foreign { path: a, kind: b } }
fn _56(a: std::path::PathBuf, b: String) -> q::FileError { q::FileError::ForeignShard { path: a, reason: b } }
fn _57(a: Option<std::path::PathBuf>, b: usize) -> q::FileError { q::FileError::LoneShard { path: a, count: b } }
fn _58(a: Option<std::path::PathBuf>, b: Option<String>, c: Box<qc::gguf::Error>) -> q::FileError { q::FileError::Malformed { path: a, name: b, error: c } }
fn _59(a: String) -> q::FileError { q::FileError::MissingKey { key: a } }
fn _60(a: std::path::PathBuf, b: usize, c: usize) -> q::FileError { q::FileError::MissingShard { path: a, number: b, count: c } }
fn _61(a: std::path::PathBuf) -> q::FileError { q::FileError::OutputIsInput { path: a } }
fn _62(a: Option<std::path::PathBuf>, b: String, c: String) -> q::FileError { q::FileError::OverlappingTensors { path: a, first: b, second: c } }
fn _63(a: Option<std::path::PathBuf>, b: std::io::Error) -> q::FileError { q::FileError::Read { path: a, error: b } }
fn _64(a: Option<std::path::PathBuf>, b: String) -> q::FileError { q::FileError::RepeatedKey { path: a, key: b } }
fn _65(a: Option<std::path::PathBuf>, b: String) -> q::FileError { q::FileError::RepeatedTensor { path: a, name: b } }
fn _66(a: Vec<u32>, b: Vec<qc::TensorType>, c: Vec<qc::TensorType>) -> q::FileError { q::FileError::TensorTypes { unknown: a, unsupported: b, supported: c } }
fn _67(a: std::path::PathBuf, b: q::TextError) -> q::FileError { q::FileError::Text { path: a, error: b } }
fn _68(a: Option<std::path::PathBuf>, b: u64, c: u64) -> q::FileError { q::FileError::Truncated { path: a, needed: b, present: c } }
fn _69(a: String) -> q::FileError { q::FileError::UnsafeName { name: a } }
fn _70(a: std::path::PathBuf, b: std::io::Error) -> q::FileError { q::FileError::Write { path: a, error: b } }
fn _71(a: String, b: String, c: String) -> q::FileError { q::FileError::WrongValue { key: a, expected: b, found: c } }
fn _72(a: q::ForeignFile) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _73() -> [q::ForeignFile; 17] { [q::ForeignFile::Folder, q::ForeignFile::Stream, q::ForeignFile::Empty, q::ForeignFile::Zeros, q::ForeignFile::LfsPointer, q::ForeignFile::WebPage, q::ForeignFile::Json, q::ForeignFile::Text, q::ForeignFile::OldGgml, q::ForeignFile::BigEndian, q::ForeignFile::Safetensors, q::ForeignFile::Zip, q::ForeignFile::Archive, q::ForeignFile::LoraAdapter, q::ForeignFile::Projector, q::ForeignFile::Accessory, q::ForeignFile::Unknown] }
fn _74(a: u32) -> q::ForeignFile { q::ForeignFile::Version(a) }
fn _75(a: &mut q::GenerateOptions) -> (*mut q::Sampling, *mut Option<usize>, *mut Vec<String>, *mut Option<bool>, *mut bool) { (&raw mut a.sampling, &raw mut a.max_tokens, &raw mut a.stop, &raw mut a.thinking, &raw mut a.draft) }
fn _76(a: q::GenerateOptions) -> impl Clone + Default + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _77<'a, 'long: 'a>(a: q::Generation<'long>) -> q::Generation<'a> { a }
fn _78<'a>(a: &mut q::Generation<'a>) -> Result<String, q::Error> { method!(q::Generation<'a>, remaining_text(a)) }
fn _79<'a>(a: &q::Generation<'a>) -> Option<q::StopReason> { method!(q::Generation<'a>, stop_reason(a)) }
fn _80<'a>(a: &q::Generation<'a>) -> q::TokenCounts { method!(q::Generation<'a>, counts(a)) }
fn _81<'a>(a: q::Generation<'a>) -> impl Send + Sync + Unpin { a }
fn _82<'i>(a: q::Generation<'i>) -> impl std::fmt::Debug { a }
fn _83<'s, 'a>(a: &'s mut q::Generation<'a>) -> Result<Option<&'s str>, q::Error> { method!(q::Generation<'a>, next_text(a)) }
fn _84<'s, 'a>(a: &'s q::Generation<'a>) -> &'s [u32] { method!(q::Generation<'a>, tokens(a)) }
fn _85<W: std::fmt::Debug + std::io::Write>(a: q::GgufWriter<W>) -> impl std::fmt::Debug { a }
fn _86<W: std::io::Write>(a: &mut q::GgufWriter<W>, b: &[u8]) -> std::io::Result<()> { method!(q::GgufWriter<W>, write_data(a, b)) }
fn _87<W: std::io::Write>(a: W, b: &q::Metadata, c: impl IntoIterator<Item = (impl AsRef<str>, qc::TensorType, impl AsRef<[usize]>)>) -> std::io::Result<q::GgufWriter<W>> { <q::GgufWriter<W>>::new(a, b, c) }
fn _88<W: std::io::Write>(a: q::GgufWriter<W>) -> impl Send where W: Send { a }
fn _89<W: std::io::Write>(a: q::GgufWriter<W>) -> impl Sync where W: Sync { a }
fn _90<W: std::io::Write>(a: q::GgufWriter<W>) -> impl Unpin where W: Unpin { a }
fn _91<W: std::io::Write>(a: q::GgufWriter<W>) -> impl std::panic::RefUnwindSafe where W: std::panic::RefUnwindSafe { a }
fn _92<W: std::io::Write>(a: q::GgufWriter<W>) -> impl std::panic::UnwindSafe where W: std::panic::UnwindSafe { a }
fn _93<W: std::io::Write>(a: q::GgufWriter<W>) -> std::io::Result<W> { method!(q::GgufWriter<W>, finish(a)) }
fn _94(a: q::ImportError) -> impl From<q::FileError> + From<q::QuantizeError> + From<q::UnknownRecipe> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _95(a: String, b: Vec<String>) -> q::ImportError { q::ImportError::Ambiguous { place: a, files: b } }
fn _96(a: q::FileError) -> q::ImportError { q::ImportError::File(a) }
fn _97(a: String) -> q::ImportError { q::ImportError::HubDisabled { repo: a } }
fn _98(a: std::path::PathBuf, b: String) -> q::ImportError { q::ImportError::Invalid { path: a, reason: b } }
fn _99(a: std::path::PathBuf) -> q::ImportError { q::ImportError::MissingFile { path: a } }
fn _100() -> [q::ImportError; 2] { [q::ImportError::NoCache, q::ImportError::Cancelled] }
fn _101(a: String) -> q::ImportError { q::ImportError::NoModel { place: a } }
fn _102(a: String, b: String, c: Vec<String>) -> q::ImportError { q::ImportError::NoSuchType { place: a, wanted: b, available: c } }
fn _103(a: std::path::PathBuf) -> q::ImportError { q::ImportError::NotFound { path: a } }
fn _104(a: String, b: String) -> q::ImportError { q::ImportError::Pickle { place: a, file: b } }
fn _105(a: Box<q::QuantizeError>) -> q::ImportError { q::ImportError::Quantize(a) }
fn _106(a: q::UnknownRecipe) -> q::ImportError { q::ImportError::Recipe(a) }
fn _107(a: std::path::PathBuf, b: String, c: String) -> q::ImportError { q::ImportError::Unsupported { path: a, what: b, supported: c } }
fn _108<'a, 'long: 'a>(a: q::ImportOptions<'long>) -> q::ImportOptions<'a> { a }
fn _109<'a>(a: &mut q::ImportOptions<'a>) -> (*mut Option<std::path::PathBuf>, *mut q::PoolOptions, *mut Option<&'a str>, *mut Option<&'a (dyn Fn(q::ImportProgress<'_>) -> std::ops::ControlFlow<()> + Sync)>) { (&raw mut a.cache, &raw mut a.pool, &raw mut a.calibration, &raw mut a.progress) }
fn _110<'a>(a: q::ImportOptions<'a>) -> impl Clone + Default + Send + Sync + Unpin { a }
fn _111<'i>() -> q::ImportOptions<'i> { <q::ImportOptions<'i>>::from_env() }
fn _112<'i>(a: q::ImportOptions<'i>) -> impl std::fmt::Debug { a }
fn _113<'a, 'long: 'a>(a: q::ImportProgress<'long>) -> q::ImportProgress<'a> { a }
fn _114<'a>(a: &mut q::ImportProgress<'a>) -> (*mut q::Activity, *mut &'a str, *mut u64, *mut u64) { (&raw mut a.activity, &raw mut a.name, &raw mut a.done, &raw mut a.total) }
fn _115<'a>(a: q::ImportProgress<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _116(a: q::Level) -> qc::Level { a }
fn _117(a: &mut q::LoadOptions) -> (*mut Option<qc::Level>, *mut q::Residency, *mut bool, *mut q::PoolOptions) { (&raw mut a.level, &raw mut a.residency, &raw mut a.prepack, &raw mut a.pool) }
fn _118(a: q::LoadOptions) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _119(a: &mut q::Message) -> (*mut q::Role, *mut String) { (&raw mut a.role, &raw mut a.content) }
fn _120(a: impl Into<String>) -> q::Message { <q::Message>::assistant(a) }
fn _121(a: impl Into<String>) -> q::Message { <q::Message>::system(a) }
fn _122(a: impl Into<String>) -> q::Message { <q::Message>::user(a) }
fn _123(a: q::Message) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _124() -> q::Metadata { <q::Metadata>::new() }
fn _125(a: &mut q::Metadata, b: &str) -> Option<q::OwnedValue> { method!(q::Metadata, remove(a, b)) }
fn _126(a: q::Metadata) -> impl Clone + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _127<'i>(a: q::Metadata) -> impl From<&'i q::ModelFile> { a }
fn _128<'s>(a: &'s mut q::Metadata, b: impl AsRef<str>, c: impl Into<q::OwnedValue>) -> &'s mut q::Metadata { method!(q::Metadata, set(a, b, c)) }
fn _129<'s>(a: &'s q::Metadata) -> impl ExactSizeIterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::Metadata, iter(a)) }
fn _130<'s>(a: &'s q::Metadata) -> impl Send + ExactSizeIterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::Metadata, iter(a)) }
fn _131<'s>(a: &'s q::Metadata) -> impl Sync + ExactSizeIterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::Metadata, iter(a)) }
fn _132<'s>(a: &'s q::Metadata, b: &str) -> Option<qc::gguf::Value<'s>> { method!(q::Metadata, get(a, b)) }
fn _133(a: &q::Model) -> qc::Level { method!(q::Model, level(a)) }
fn _134(a: &q::Model) -> u64 { method!(q::Model, read_weights(a)) }
fn _135(a: &q::Model) -> u64 { method!(q::Model, weight_bytes(a)) }
fn _136(a: &q::Model) -> usize { method!(q::Model, default_context_size(a)) }
fn _137(a: &q::Model) -> usize { method!(q::Model, layers(a)) }
fn _138(a: &q::Model) -> usize { method!(q::Model, trained_context(a)) }
fn _139(a: &q::Model) -> usize { method!(q::Model, vocab_size(a)) }
fn _140(a: &q::Model) -> usize { method!(q::Model, width(a)) }
fn _141(a: &q::Model, b: &q::ContextOptions) -> Result<q::Context, q::Error> { method!(q::Model, context(a, b)) }
fn _142(a: &q::Model, b: &q::ContextOptions) -> Result<u64, q::Error> { method!(q::Model, cache_bytes(a, b)) }
fn _143(a: &q::Model, b: &str) -> Option<String> { method!(q::Model, kernel(a, b)) }
fn _144(a: &q::Model, b: usize) -> u64 { method!(q::Model, cache_bytes_read(a, b)) }
fn _145(a: impl AsRef<std::path::Path>) -> Result<q::Model, q::Error> { <q::Model>::open(a) }
fn _146(a: q::Model) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug { a }
fn _147(a: q::ModelFile, b: &q::LoadOptions) -> Result<q::Model, q::Error> { <q::Model>::load(a, b) }
fn _148<'s>(a: &'s q::Model) -> &'s q::ModelFile { method!(q::Model, file(a)) }
fn _149<'s>(a: &'s q::Model) -> &'s q::Pool { method!(q::Model, pool(a)) }
fn _150<'s>(a: &'s q::Model) -> &'s str { method!(q::Model, architecture(a)) }
fn _151<'s>(a: &'s q::Model) -> Result<&'s q::ChatTemplate, q::Error> { method!(q::Model, chat_template(a)) }
fn _152<'s>(a: &'s q::Model) -> Result<&'s q::Tokenizer, q::Error> { method!(q::Model, tokenizer(a)) }
fn _153(a: &std::fs::File, b: u64, c: u64) -> Result<q::ModelFile, q::FileError> { <q::ModelFile>::from_file(a, b, c) }
fn _154(a: Vec<u8>) -> Result<q::ModelFile, q::FileError> { <q::ModelFile>::from_bytes(a) }
fn _155(a: impl AsRef<std::path::Path>) -> Result<q::ModelFile, q::FileError> { <q::ModelFile>::open(a) }
fn _156(a: q::ModelFile) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _157<'s>(a: &'s q::ModelFile) -> &'s [q::Tensor] { method!(q::ModelFile, tensors(a)) }
fn _158<'s>(a: &'s q::ModelFile) -> &'s [std::path::PathBuf] { method!(q::ModelFile, paths(a)) }
fn _159<'s>(a: &'s q::ModelFile) -> impl Iterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::ModelFile, metadata(a)) }
fn _160<'s>(a: &'s q::ModelFile) -> impl Iterator<Item = (&'s str, u32)> { method!(q::ModelFile, unknown_tensors(a)) }
fn _161<'s>(a: &'s q::ModelFile) -> impl Send + Iterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::ModelFile, metadata(a)) }
fn _162<'s>(a: &'s q::ModelFile) -> impl Send + Iterator<Item = (&'s str, u32)> { method!(q::ModelFile, unknown_tensors(a)) }
fn _163<'s>(a: &'s q::ModelFile) -> impl Sync + Iterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::ModelFile, metadata(a)) }
fn _164<'s>(a: &'s q::ModelFile) -> impl Sync + Iterator<Item = (&'s str, u32)> { method!(q::ModelFile, unknown_tensors(a)) }
fn _165<'s>(a: &'s q::ModelFile, b: &str) -> Option<&'s q::Tensor> { method!(q::ModelFile, tensor(a, b)) }
fn _166<'s>(a: &'s q::ModelFile, b: &str) -> Option<qc::gguf::Value<'s>> { method!(q::ModelFile, get(a, b)) }
fn _167(a: q::OwnedValue) -> impl Clone + Eq + From<String> + From<Vec<String>> + From<Vec<bool>> + From<Vec<f32>> + From<Vec<f64>> + From<Vec<i16>> + From<Vec<i32>> + From<Vec<i64>> + From<Vec<i8>> + From<Vec<u16>> + From<Vec<u32>> + From<Vec<u64>> + From<Vec<u8>> + From<bool> + From<f32> + From<f64> + From<i16> + From<i32> + From<i64> + From<i8> + From<u16> + From<u32> + From<u64> + From<u8> + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _168<'i, const N: usize>(a: q::OwnedValue) -> impl From<[&'i str; N]> { a }
fn _169<'i>(a: q::OwnedValue) -> impl From<&'i [&'i str]> + From<&'i [String]> + From<&'i [bool]> + From<&'i [f32]> + From<&'i [f64]> + From<&'i [i16]> + From<&'i [i32]> + From<&'i [i64]> + From<&'i [i8]> + From<&'i [u16]> + From<&'i [u32]> + From<&'i [u64]> + From<&'i [u8]> + From<&'i str> + From<Vec<&'i str>> + From<qc::gguf::Value<'i>> { a }
fn _170<'s>(a: &'s q::OwnedValue) -> qc::gguf::Value<'s> { method!(q::OwnedValue, as_value(a)) }
fn _171<const N: usize>(a: q::OwnedValue) -> impl From<[String; N]> + From<[bool; N]> + From<[f32; N]> + From<[f64; N]> + From<[i16; N]> + From<[i32; N]> + From<[i64; N]> + From<[i8; N]> + From<[u16; N]> + From<[u32; N]> + From<[u64; N]> + From<[u8; N]> { a }
fn _172(a: &q::Pool) -> usize { method!(q::Pool, threads(a)) }
fn _173(a: &q::PoolOptions) -> q::Pool { <q::Pool>::new(a) }
fn _174(a: q::Pool) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug { a }
fn _175<'s>(a: &'s q::Pool) -> &'s q::ThreadChoice { method!(q::Pool, thread_choice(a)) }
fn _176<S: Send, A: qc::work::Phase, B: qc::work::Phase>(a: &q::Pool, b: u64, c: &mut [S], d: A, e: impl Fn(&mut S, std::ops::Range<usize>, <A as qc::work::Phase>::Piece<'_>) + Sync, f: B, g: impl Fn(&mut S, <A as qc::work::Phase>::Whole<'_>, std::ops::Range<usize>, <B as qc::work::Phase>::Piece<'_>) + Sync) { method!(q::Pool, fused::<S, A, B>(a, b, c, d, e, f, g)) }
fn _177<S: Send, P: qc::work::Phase>(a: &q::Pool, b: u64, c: &mut [S], d: P, e: impl Fn(&mut S, std::ops::Range<usize>, <P as qc::work::Phase>::Piece<'_>) + Sync) { method!(q::Pool, run::<S, P>(a, b, c, d, e)) }
fn _178() -> Result<q::PoolOptions, q::PoolOptionsError> { <q::PoolOptions>::from_env() }
fn _179(a: &q::PoolOptions) -> q::ThreadChoice { method!(q::PoolOptions, choose_threads(a)) }
fn _180(a: q::PoolOptions) -> impl Clone + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _181(a: q::PoolOptions, b: bool) -> q::PoolOptions { method!(q::PoolOptions, oversubscribe(a, b)) }
fn _182(a: q::PoolOptions, b: std::time::Duration) -> q::PoolOptions { method!(q::PoolOptions, spin(a, b)) }
fn _183(a: q::PoolOptions, b: u64) -> q::PoolOptions { method!(q::PoolOptions, work_per_thread(a, b)) }
fn _184(a: q::PoolOptions, b: usize) -> q::PoolOptions { method!(q::PoolOptions, threads(a, b)) }
fn _185(a: q::PoolOptionsError) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _186(a: q::QuantizeError) -> impl From<q::FileError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _187(a: Box<q::Error>) -> q::QuantizeError { q::QuantizeError::Calibration(a) }
fn _188(a: q::FileError) -> q::QuantizeError { q::QuantizeError::File(a) }
fn _189() -> [q::QuantizeError; 3] { [q::QuantizeError::NoWeights, q::QuantizeError::EmptyCalibration, q::QuantizeError::Cancelled] }
fn _190(a: String, b: usize, c: f32) -> q::QuantizeError { q::QuantizeError::NotFinite { tensor: a, row: b, value: c } }
fn _191(a: String, b: usize, c: f32, d: qc::TensorType) -> q::QuantizeError { q::QuantizeError::TooLarge { tensor: a, row: b, value: c, ty: d } }
const fn _192() -> [&'static [q::Recipe]; 1] { [<q::Recipe>::ALL] }
const fn _193(a: q::Recipe) -> &'static str { method!(q::Recipe, name(a)) }
const fn _194(a: q::Recipe) -> bool { method!(q::Recipe, is_calibrated(a)) }
fn _195(a: q::Recipe) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::panic::RefUnwindSafe + std::panic::UnwindSafe + std::str::FromStr<Err = q::UnknownRecipe> { a }
fn _196() -> [q::Recipe; 13] { [q::Recipe::F32, q::Recipe::F16, q::Recipe::BF16, q::Recipe::Q8_0, q::Recipe::Q4_0, q::Recipe::Q5_0, q::Recipe::Q4_K_M, q::Recipe::Q5_K_M, q::Recipe::Q6_K, q::Recipe::CQ4, q::Recipe::CQ3, q::Recipe::CQ2, q::Recipe::CQ1] }
fn _197(a: q::Residency) -> impl Clone + Copy + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _198() -> [q::Residency; 2] { [q::Residency::Mapped, q::Residency::Heap] }
fn _199(a: q::Role) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _200() -> [q::Role; 3] { [q::Role::System, q::Role::User, q::Role::Assistant] }
fn _201(a: &mut q::Sampler, b: &[f32], c: &[u32]) -> Result<u32, q::TokenError> { method!(q::Sampler, sample(a, b, c)) }
fn _202(a: &q::Sampling) -> Result<q::Sampler, q::TokenError> { <q::Sampler>::new(a) }
fn _203(a: q::Sampler) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _204() -> q::Sampling { <q::Sampling>::greedy() }
fn _205(a: &mut q::Sampling) -> (*mut f32, *mut usize, *mut f32, *mut usize, *mut f32, *mut f32, *mut Option<u64>) { (&raw mut a.repeat_penalty, &raw mut a.repeat_window, &raw mut a.temperature, &raw mut a.top_k, &raw mut a.top_p, &raw mut a.min_p, &raw mut a.seed) }
fn _206(a: q::Sampling) -> impl Clone + Default + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _207(a: q::StopReason) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _208(a: u32) -> q::StopReason { q::StopReason::EndToken(a) }
fn _209() -> [q::StopReason; 3] { [q::StopReason::Length, q::StopReason::ContextFull, q::StopReason::Cancelled] }
fn _210(a: usize) -> q::StopReason { q::StopReason::StopString(a) }
fn _211(a: &q::Tensor) -> qc::TensorType { method!(q::Tensor, ty(a)) }
fn _212(a: &q::Tensor) -> usize { method!(q::Tensor, columns(a)) }
fn _213(a: &q::Tensor) -> usize { method!(q::Tensor, rows(a)) }
fn _214(a: q::Tensor) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _215<'s>(a: &'s q::Tensor) -> &'s [u8] { method!(q::Tensor, data(a)) }
fn _216<'s>(a: &'s q::Tensor) -> &'s [usize] { method!(q::Tensor, dims(a)) }
fn _217<'s>(a: &'s q::Tensor) -> &'s str { method!(q::Tensor, name(a)) }
fn _218<'s>(a: &'s q::Tensor) -> Option<&'s q::CqTensor> { method!(q::Tensor, cq(a)) }
fn _219(a: q::TensorType) -> qc::TensorType { a }
fn _220(a: q::TextError) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _221(a: usize) -> q::TextError { q::TextError::Binary { offset: a } }
fn _222(a: usize) -> q::TextError { q::TextError::Utf16 { offset: a } }
fn _223() -> [q::TextError; 1] { [q::TextError::Utf32] }
fn _224(a: usize, b: usize) -> q::TextError { q::TextError::Utf8 { offset: a, line: b } }
fn _225(a: &q::ThreadChoice) -> usize { method!(q::ThreadChoice, threads(a)) }
fn _226(a: q::ThreadChoice) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _227<'s>(a: &'s q::ThreadChoice) -> &'s str { method!(q::ThreadChoice, reason(a)) }
fn _228(a: &mut q::TokenCounts) -> (*mut usize, *mut usize, *mut usize, *mut usize, *mut usize) { (&raw mut a.prompt, &raw mut a.reused, &raw mut a.generated, &raw mut a.drafted, &raw mut a.accepted) }
fn _229(a: q::TokenCounts) -> impl Clone + Copy + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _230(a: q::TokenError) -> impl From<q::FileError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _231(a: q::FileError) -> q::TokenError { q::TokenError::File(a) }
fn _232(a: &'static str, b: f32, c: &'static str) -> q::TokenError { q::TokenError::InvalidSampling { option: a, value: b, allowed: c } }
fn _233(a: String) -> q::TokenError { q::TokenError::InvalidTemplate { reason: a } }
fn _234() -> [q::TokenError; 2] { [q::TokenError::NoTemplate, q::TokenError::NoLogits] }
fn _235(a: u32, b: f32) -> q::TokenError { q::TokenError::NonFiniteLogit { token: a, value: b } }
fn _236(a: String) -> q::TokenError { q::TokenError::TemplateFailed { reason: a } }
fn _237(a: String, b: Vec<&'static str>) -> q::TokenError { q::TokenError::UnknownPreTokenizer { name: a, supported: b } }
fn _238(a: String) -> q::TokenError { q::TokenError::UnknownTokenizer { name: a } }
fn _239(a: &q::ModelFile) -> Result<q::Tokenizer, q::TokenError> { <q::Tokenizer>::from_file(a) }
fn _240(a: &q::Tokenizer) -> Option<u32> { method!(q::Tokenizer, bos(a)) }
fn _241(a: &q::Tokenizer) -> Option<u32> { method!(q::Tokenizer, wanted_bos(a)) }
fn _242(a: &q::Tokenizer) -> usize { method!(q::Tokenizer, vocab_size(a)) }
fn _243(a: &q::Tokenizer, b: &[u32]) -> String { method!(q::Tokenizer, decode(a, b)) }
fn _244(a: &q::Tokenizer, b: &str) -> Vec<u32> { method!(q::Tokenizer, encode(a, b)) }
fn _245(a: &q::Tokenizer, b: &str) -> Vec<u32> { method!(q::Tokenizer, encode_with_controls(a, b)) }
fn _246(a: &q::Tokenizer, b: u32) -> bool { method!(q::Tokenizer, is_end(a, b)) }
fn _247(a: q::Tokenizer) -> impl Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _248<'s>(a: &'s q::Tokenizer, b: u32) -> &'s [u8] { method!(q::Tokenizer, token_bytes(a, b)) }
fn _249(a: q::UnknownRecipe) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _250() -> impl Iterator<Item = qc::Level> { q::available_levels() }
fn _251() -> impl Send + Iterator<Item = qc::Level> { q::available_levels() }
fn _252() -> impl Sync + Iterator<Item = qc::Level> { q::available_levels() }
fn _253(a: &[u8]) -> Result<String, q::TextError> { q::decode_text(a) }
fn _254(a: &str) -> impl Send + std::fmt::Display { q::printable(a) }
fn _255(a: &str) -> impl Sync + std::fmt::Display { q::printable(a) }
fn _256(a: &str) -> impl std::fmt::Display { q::printable(a) }
fn _257(a: impl AsRef<std::path::Path>, b: impl AsRef<std::path::Path>, c: q::Recipe, d: &q::ImportOptions<'_>) -> Result<(), q::ImportError> { q::quantize(a, b, c, d) }
fn _258(a: impl AsRef<std::path::Path>) -> Result<String, q::FileError> { q::read_text(a) }
fn _259(a: impl AsRef<std::path::Path>, b: &q::ImportOptions<'_>) -> Result<std::path::PathBuf, q::ImportError> { q::resolve_model(a, b) }
fn _260(a: q::work::Claim) -> qc::work::Claim { a }
fn _261(a: q::work::Cursor) -> qc::work::Cursor { a }
fn _262<P>(a: q::work::Grained<P>) -> qc::work::Grained<P> { a }
fn _263<'a, T>(a: q::work::Grid<'a, T>) -> qc::work::Grid<'a, T> { a }
fn _264<This: q::work::Phase>(a: &This) -> usize { method!(This, grain(a)) }
fn _265<This: q::work::Phase>(a: &This) -> usize { method!(This, tickets(a)) }
fn _266<This: q::work::Phase>(a: &This) -> usize { method!(This, units(a)) }
fn _267<This: q::work::Phase>(a: This) -> impl Sync { a }
fn _268<This: q::work::Phase>(a: This, b: usize) -> qc::work::Grained<This> where This: Sized { method!(This, with_grain(a, b)) }
unsafe fn _269<'p, This: q::work::Phase>(a: &This) -> <This as qc::work::Phase>::Whole<'p> { method!(This, whole(a)) }
unsafe fn _270<This: q::work::Phase>(a: &This, b: std::ops::Range<usize>, c: impl FnMut(std::ops::Range<usize>, <This as qc::work::Phase>::Piece<'_>)) { method!(This, visit(a, b, c)) }
fn _271(a: q::work::Progress) -> qc::work::Progress { a }
fn _272<'a, T>(a: q::work::Split<'a, T>) -> qc::work::Split<'a, T> { a }
fn _273(a: q::work::Units) -> qc::work::Units { a }
fn _274<'a, 'long: 'a>(a: qc::Activations<'long>) -> qc::Activations<'a> { a }
fn _275<'a>(a: &qc::Activations<'a>) -> usize { method!(qc::Activations<'a>, tokens(a)) }
fn _276<'a>(a: qc::Activations<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _277<'a>(a: qc::Cpu, b: qc::Rounding, c: &[f32], d: usize, e: &'a mut [u8]) -> Result<qc::Activations<'a>, qc::Error> { <qc::Activations<'a>>::round(a, b, c, d, e) }
fn _278<'a>(a: qc::Rounding, b: &'a [u8], c: usize, d: usize) -> Result<qc::Activations<'a>, qc::Error> { <qc::Activations<'a>>::from_spans(a, b, c, d) }
const fn _279(a: qc::Attention) -> usize { method!(qc::Attention, piece_bytes(a)) }
const fn _280(a: qc::Attention) -> usize { method!(qc::Attention, state_len(a)) }
const fn _281(a: qc::Cpu, b: usize) -> Result<qc::Attention, qc::Error> { <qc::Attention>::new(a, b) }
fn _282(a: qc::Attention) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _283(a: qc::Attention, b: &[f32], c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Attention, finish(a, b, c)) }
fn _284(a: qc::Attention, b: &[u8], c: &[u8], d: &[f32], e: &dyn Fn(usize) -> std::ops::Range<usize>, f: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Attention, attend(a, b, c, d, e, f)) }
fn _285(a: qc::Attention, b: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Attention, start(a, b)) }
fn _286(a: qc::Attention, b: &mut [f32], c: &[f32]) -> Result<(), qc::Error> { method!(qc::Attention, merge(a, b, c)) }
fn _287(a: qc::Attention, b: &mut [f32], c: f32) { method!(qc::Attention, prepare(a, b, c)) }
fn _288(a: qc::Attention, b: &mut [u8], c: usize, d: &[f32], e: &[f32]) -> Result<(), qc::Error> { method!(qc::Attention, store(a, b, c, d, e)) }
const fn _289() -> [qc::Cpu; 1] { [<qc::Cpu>::SCALAR] }
fn _290() -> qc::Cpu { <qc::Cpu>::best() }
fn _291(a: qc::Cpu) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _292(a: qc::Cpu) -> qc::Level { method!(qc::Cpu, level(a)) }
fn _293(a: qc::Level) -> Option<qc::Cpu> { <qc::Cpu>::new(a) }
unsafe fn _294(a: qc::Level) -> Option<qc::Cpu> { <qc::Cpu>::assume(a) }
fn _295(a: qc::Error) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _296(a: &'static str) -> qc::Error { qc::Error::Invalid(a) }
fn _297(a: &'static str, b: usize, c: usize) -> qc::Error { qc::Error::Length { what: a, expected: b, actual: c } }
fn _298(a: usize, b: usize) -> qc::Error { qc::Error::PartialBlock { columns: a, block: b } }
fn _299(a: qc::TensorType) -> qc::Error { qc::Error::Unsupported(a) }
const fn _300() -> [&'static [qc::Format]; 1] { [<qc::Format>::ALL] }
const fn _301() -> [qc::Format; 25] { [<qc::Format>::F32, <qc::Format>::F16, <qc::Format>::BF16, <qc::Format>::Q4_0, <qc::Format>::Q4_1, <qc::Format>::Q5_0, <qc::Format>::Q5_1, <qc::Format>::Q8_0, <qc::Format>::Q2_K, <qc::Format>::Q3_K, <qc::Format>::Q4_K, <qc::Format>::Q5_K, <qc::Format>::Q6_K, <qc::Format>::IQ4_NL, <qc::Format>::IQ4_XS, <qc::Format>::MXFP4, <qc::Format>::TQ1_0, <qc::Format>::TQ2_0, <qc::Format>::IQ1_S, <qc::Format>::IQ1_M, <qc::Format>::IQ2_XXS, <qc::Format>::IQ2_XS, <qc::Format>::IQ2_S, <qc::Format>::IQ3_XXS, <qc::Format>::IQ3_S] }
fn _302(a: qc::Format) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _303(a: qc::Format) -> qc::TensorType { method!(qc::Format, ty(a)) }
fn _304(a: qc::Format, b: &[u8], c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Format, decode(a, b, c)) }
fn _305(a: qc::TensorType) -> Option<qc::Format> { <qc::Format>::of(a) }
fn _306(a: &qc::KernelName) -> qc::Level { method!(qc::KernelName, level(a)) }
fn _307(a: qc::KernelName) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _308(a: qc::Layout) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _309() -> [qc::Layout; 2] { [qc::Layout::FileOrder, qc::Layout::Prepacked] }
const fn _310() -> [&'static [qc::Level]; 1] { [<qc::Level>::ALL] }
const fn _311(a: qc::Level) -> &'static str { method!(qc::Level, name(a)) }
fn _312(a: &str) -> Option<qc::Level> { <qc::Level>::from_name(a) }
fn _313(a: qc::Level) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _314() -> [qc::Level; 8] { [qc::Level::Scalar, qc::Level::Avx2, qc::Level::AvxVnni, qc::Level::Avx512, qc::Level::Neon, qc::Level::Dotprod, qc::Level::I8mm, qc::Level::Simd128] }
fn _315<'a, 'long: 'a>(a: qc::Matrix<'long>) -> qc::Matrix<'a> { a }
fn _316<'a>(a: &qc::Matrix<'a>) -> qc::KernelName { method!(qc::Matrix<'a>, kernel(a)) }
fn _317<'a>(a: &qc::Matrix<'a>) -> qc::Rounding { method!(qc::Matrix<'a>, rounding(a)) }
fn _318<'a>(a: &qc::Matrix<'a>) -> usize { method!(qc::Matrix<'a>, columns(a)) }
fn _319<'a>(a: &qc::Matrix<'a>) -> usize { method!(qc::Matrix<'a>, rows(a)) }
fn _320<'a>(a: &qc::Matrix<'a>, b: std::ops::Range<usize>, c: &mut [u8]) -> Result<(), qc::Error> { method!(qc::Matrix<'a>, prepack(a, b, c)) }
fn _321<'a>(a: &qc::Matrix<'a>, b: std::ops::Range<usize>, c: &qc::Activations<'_>, d: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Matrix<'a>, multiply(a, b, c, d)) }
fn _322<'a>(a: &qc::Matrix<'a>, b: usize) -> usize { method!(qc::Matrix<'a>, prepacked_bytes(a, b)) }
fn _323<'a>(a: &qc::Matrix<'a>, b: usize, c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Matrix<'a>, decode_row(a, b, c)) }
fn _324<'a>(a: qc::Cpu, b: qc::Format, c: &'a [u8], d: usize, e: usize) -> Result<qc::Matrix<'a>, qc::Error> { <qc::Matrix<'a>>::new(a, b, c, d, e) }
fn _325<'a>(a: qc::Cpu, b: qc::Format, c: qc::Layout, d: &'a [u8], e: usize, f: usize) -> Result<qc::Matrix<'a>, qc::Error> { <qc::Matrix<'a>>::with_layout(a, b, c, d, e, f) }
fn _326<'a>(a: qc::Matrix<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
const _: usize = qc::PANEL_ROWS;
const _: usize = qc::PIECE;
const fn _329(a: qc::Rounding) -> usize { method!(qc::Rounding, span_bytes(a)) }
const fn _330(a: qc::Rounding, b: usize, c: usize) -> usize { method!(qc::Rounding, bytes(a, b, c)) }
fn _331(a: qc::Rounding) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _332(a: qc::Rounding, b: qc::Cpu, c: &[f32], d: &mut [u8]) -> Result<(), qc::Error> { method!(qc::Rounding, round_span(a, b, c, d)) }
fn _333() -> [qc::Rounding; 4] { [qc::Rounding::Int8Per32, qc::Rounding::Int8Per256, qc::Rounding::Float13, qc::Rounding::Float] }
fn _334(a: qc::Rounding) -> (u16,) { match a { qc::Rounding::Rotated { group: a, .. } => (a,), _ => panic!() } }
const _: usize = qc::SPAN;
const fn _336() -> [&'static [qc::TensorType]; 1] { [<qc::TensorType>::ALL] }
const fn _337(a: qc::TensorType) -> &'static str { method!(qc::TensorType, name(a)) }
const fn _338(a: qc::TensorType) -> u32 { method!(qc::TensorType, id(a)) }
const fn _339(a: qc::TensorType) -> usize { method!(qc::TensorType, block_bytes(a)) }
const fn _340(a: qc::TensorType) -> usize { method!(qc::TensorType, block_values(a)) }
const fn _341(a: qc::TensorType, b: usize) -> Option<usize> { method!(qc::TensorType, bytes_for(a, b)) }
fn _342(a: &str) -> Option<qc::TensorType> { <qc::TensorType>::from_name(a) }
fn _343(a: qc::TensorType) -> impl Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _344(a: u32) -> Option<qc::TensorType> { <qc::TensorType>::from_id(a) }
const _: () = assert!(qc::TensorType::F32 as i128 == 0 && qc::TensorType::F16 as i128 == 1 && qc::TensorType::Q4_0 as i128 == 2 && qc::TensorType::Q4_1 as i128 == 3 && qc::TensorType::Q5_0 as i128 == 6 && qc::TensorType::Q5_1 as i128 == 7 && qc::TensorType::Q8_0 as i128 == 8 && qc::TensorType::Q8_1 as i128 == 9 && qc::TensorType::Q2_K as i128 == 10 && qc::TensorType::Q3_K as i128 == 11 && qc::TensorType::Q4_K as i128 == 12 && qc::TensorType::Q5_K as i128 == 13 && qc::TensorType::Q6_K as i128 == 14 && qc::TensorType::Q8_K as i128 == 15 && qc::TensorType::IQ2_XXS as i128 == 16 && qc::TensorType::IQ2_XS as i128 == 17 && qc::TensorType::IQ3_XXS as i128 == 18 && qc::TensorType::IQ1_S as i128 == 19 && qc::TensorType::IQ4_NL as i128 == 20 && qc::TensorType::IQ3_S as i128 == 21 && qc::TensorType::IQ2_S as i128 == 22 && qc::TensorType::IQ4_XS as i128 == 23 && qc::TensorType::I8 as i128 == 24 && qc::TensorType::I16 as i128 == 25 && qc::TensorType::I32 as i128 == 26 && qc::TensorType::I64 as i128 == 27 && qc::TensorType::F64 as i128 == 28 && qc::TensorType::IQ1_M as i128 == 29 && qc::TensorType::BF16 as i128 == 30 && qc::TensorType::TQ1_0 as i128 == 34 && qc::TensorType::TQ2_0 as i128 == 35 && qc::TensorType::MXFP4 as i128 == 39 && qc::TensorType::NVFP4 as i128 == 40 && qc::TensorType::Q1_0 as i128 == 41 && qc::TensorType::Q2_0 as i128 == 42 && qc::TensorType::F8_E4M3 as i128 == 43);
fn _346(a: u16) -> f32 { qc::bf16_to_f32(a) }
fn _347(a: &qc::cq::Codec) -> &'static str { method!(qc::cq::Codec, name(a)) }
fn _348(a: &qc::cq::Codec) -> bool { method!(qc::cq::Codec, is_prepacked(a)) }
fn _349(a: &qc::cq::Codec) -> qc::cq::Codec { method!(qc::cq::Codec, prepacked(a)) }
fn _350(a: &qc::cq::Codec) -> usize { method!(qc::cq::Codec, columns(a)) }
fn _351(a: &qc::cq::Codec) -> usize { method!(qc::cq::Codec, rows(a)) }
fn _352(a: &qc::cq::Header, b: &[u8]) -> Result<qc::cq::Codec, qc::cq::FileError> { <qc::cq::Codec>::new(a, b) }
fn _353(a: qc::cq::Codec) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _354(a: qc::cq::Codec, b: f32) -> qc::cq::Codec { method!(qc::cq::Codec, divided_by(a, b)) }
const fn _355<'a>() -> [usize; 1] { [<qc::cq::Encoder<'a>>::ROWS] }
fn _356<'a, 'long: 'a>(a: qc::cq::Encoder<'long>) -> qc::cq::Encoder<'a> { a }
fn _357<'a>(a: &qc::cq::Encoder<'a>) -> usize { method!(qc::cq::Encoder<'a>, file_bytes(a)) }
fn _358<'a>(a: &qc::cq::Encoder<'a>) -> usize { method!(qc::cq::Encoder<'a>, panel_bytes(a)) }
fn _359<'a>(a: &qc::cq::Encoder<'a>) -> usize { method!(qc::cq::Encoder<'a>, preamble_bytes(a)) }
fn _360<'a>(a: &qc::cq::Encoder<'a>, b: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Encoder<'a>, write_preamble(a, b)) }
fn _361<'a>(a: &qc::cq::Encoder<'a>, b: usize, c: &[f32], d: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Encoder<'a>, encode_row(a, b, c, d)) }
fn _362<'a>(a: qc::Cpu, b: usize, c: u8, d: &'a [f32]) -> Result<qc::cq::Encoder<'a>, qc::cq::FileError> { <qc::cq::Encoder<'a>>::new(a, b, c, d) }
fn _363<'a>(a: qc::cq::Encoder<'a>) -> impl Clone + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _364(a: qc::cq::FileError) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _365(a: &'static str, b: usize, c: &'static str) -> qc::cq::FileError { qc::cq::FileError::Entry { table: a, index: b, rule: c } }
fn _366(a: &'static str, b: u64, c: &'static str) -> qc::cq::FileError { qc::cq::FileError::Field { name: a, value: b, rule: c } }
fn _367(a: u32) -> qc::cq::FileError { qc::cq::FileError::Flags(a) }
fn _368(a: u64, b: u64) -> qc::cq::FileError { qc::cq::FileError::Length { expected: a, actual: b } }
fn _369() -> [qc::cq::FileError; 3] { [qc::cq::FileError::Magic, qc::cq::FileError::Obsolete, qc::cq::FileError::NotCq] }
fn _370(a: &[u8]) -> Result<qc::cq::Header, qc::cq::FileError> { <qc::cq::Header>::parse(a) }
fn _371(a: &[u8]) -> bool { <qc::cq::Header>::recognizes(a) }
fn _372(a: &qc::cq::Header) -> qc::cq::Precision { method!(qc::cq::Header, precision(a)) }
fn _373(a: &qc::cq::Header) -> std::ops::Range<usize> { method!(qc::cq::Header, data(a)) }
fn _374(a: &qc::cq::Header) -> std::ops::Range<usize> { method!(qc::cq::Header, metadata(a)) }
fn _375(a: qc::cq::Header) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _376<'s>(a: &'s qc::cq::Header) -> &'s [usize] { method!(qc::cq::Header, dims(a)) }
fn _377(a: &qc::cq::KernelName) -> qc::Level { method!(qc::cq::KernelName, level(a)) }
fn _378(a: qc::cq::KernelName) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _379<'a, 'b>(a: &qc::cq::Matrix<'a>, b: &[f32], c: &'b mut [u8]) -> Result<qc::Activations<'b>, qc::Error> { method!(qc::cq::Matrix<'a>, round(a, b, c)) }
fn _380<'a, 'long: 'a>(a: qc::cq::Matrix<'long>) -> qc::cq::Matrix<'a> { a }
fn _381<'a>(a: &qc::cq::Matrix<'a>) -> qc::Rounding { method!(qc::cq::Matrix<'a>, rounding(a)) }
fn _382<'a>(a: &qc::cq::Matrix<'a>) -> qc::cq::KernelName { method!(qc::cq::Matrix<'a>, kernel(a)) }
fn _383<'a>(a: &qc::cq::Matrix<'a>) -> usize { method!(qc::cq::Matrix<'a>, columns(a)) }
fn _384<'a>(a: &qc::cq::Matrix<'a>) -> usize { method!(qc::cq::Matrix<'a>, rows(a)) }
fn _385<'a>(a: &qc::cq::Matrix<'a>, b: &[f32], c: usize, d: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, round_span(a, b, c, d)) }
fn _386<'a>(a: &qc::cq::Matrix<'a>, b: &qc::cq::Matrix<'_>) -> bool { method!(qc::cq::Matrix<'a>, shares_input_with(a, b)) }
fn _387<'a>(a: &qc::cq::Matrix<'a>, b: std::ops::Range<usize>, c: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, prepack(a, b, c)) }
fn _388<'a>(a: &qc::cq::Matrix<'a>, b: std::ops::Range<usize>, c: &qc::Activations<'_>, d: &mut [f32]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, multiply(a, b, c, d)) }
fn _389<'a>(a: &qc::cq::Matrix<'a>, b: usize) -> usize { method!(qc::cq::Matrix<'a>, prepacked_bytes(a, b)) }
fn _390<'a>(a: &qc::cq::Matrix<'a>, b: usize, c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, decode_row(a, b, c)) }
fn _391<'a>(a: qc::Cpu, b: &'a qc::cq::Codec, c: &'a [u8], d: &'a [u8]) -> Result<qc::cq::Matrix<'a>, qc::Error> { <qc::cq::Matrix<'a>>::new(a, b, c, d) }
fn _392<'a>(a: qc::cq::Matrix<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _393(a: qc::cq::Precision) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _394(a: u8) -> qc::cq::Precision { qc::cq::Precision::Cq(a) }
fn _395() -> [qc::cq::Precision; 3] { [qc::cq::Precision::Int8, qc::cq::Precision::F16, qc::cq::Precision::F32] }
fn _396(a: qc::TensorType, b: &[u8], c: &mut [f32]) -> Result<(), qc::Error> { qc::decode(a, b, c) }
fn _397(a: qc::TensorType, b: &[f32], c: &mut [u8]) -> Result<(), qc::Error> { qc::encode::encode(a, b, c) }
fn _398(a: u16) -> f32 { qc::f16_to_f32(a) }
fn _399(a: f32) -> u16 { qc::f32_to_bf16(a) }
fn _400(a: f32) -> u16 { qc::f32_to_f16(a) }
const _: &str = qc::gguf::ALIGNMENT_KEY;
fn _402<'a, 'long: 'a>(a: qc::gguf::Array<'long>) -> qc::gguf::Array<'a> { a }
fn _403<'a>(a: &qc::gguf::Array<'a>) -> bool { method!(qc::gguf::Array<'a>, is_empty(a)) }
fn _404<'a>(a: &qc::gguf::Array<'a>) -> qc::gguf::Items<'a> { method!(qc::gguf::Array<'a>, iter(a)) }
fn _405<'a>(a: &qc::gguf::Array<'a>) -> qc::gguf::ValueType { method!(qc::gguf::Array<'a>, item_type(a)) }
fn _406<'a>(a: &qc::gguf::Array<'a>) -> usize { method!(qc::gguf::Array<'a>, len(a)) }
fn _407<'a>(a: qc::gguf::Array<'a>) -> impl Clone + Copy + Eq + IntoIterator<Item = qc::gguf::Value<'a>, IntoIter = qc::gguf::Items<'a>> + PartialEq + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _408<'i>(a: qc::gguf::Array<'i>) -> impl std::fmt::Debug { a }
const _: usize = qc::gguf::DEFAULT_ALIGNMENT;
fn _410(a: &qc::gguf::Dims) -> usize { method!(qc::gguf::Dims, columns(a)) }
fn _411(a: &qc::gguf::Dims) -> usize { method!(qc::gguf::Dims, rows(a)) }
fn _412(a: qc::gguf::Dims) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::ops::Deref<Target = [usize]> + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _413<'a, 'long: 'a>(a: qc::gguf::Entry<'long>) -> qc::gguf::Entry<'a> { a }
fn _414<'a>(a: &mut qc::gguf::Entry<'a>) -> (*mut &'a str, *mut qc::gguf::Value<'a>, *mut usize, *mut &'a [u8]) { (&raw mut a.key, &raw mut a.value, &raw mut a.offset, &raw mut a.encoded) }
fn _415<'a>(a: qc::gguf::Entry<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _416(a: &qc::gguf::Error) -> qc::gguf::ErrorKind { method!(qc::gguf::Error, kind(a)) }
fn _417(a: &qc::gguf::Error) -> usize { method!(qc::gguf::Error, offset(a)) }
fn _418(a: qc::gguf::Error) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _419<'a>(a: &qc::gguf::Error, b: &'a [u8]) -> Option<&'a str> { method!(qc::gguf::Error, name(a, b)) }
fn _420(a: qc::gguf::ErrorKind) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _421(a: &'static str, b: u64, c: usize) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::Limit { what: a, found: b, limit: c } }
fn _422() -> [qc::gguf::ErrorKind; 7] { [qc::gguf::ErrorKind::NotGguf, qc::gguf::ErrorKind::BigEndian, qc::gguf::ErrorKind::NameNotUtf8, qc::gguf::ErrorKind::Alignment, qc::gguf::ErrorKind::Misaligned, qc::gguf::ErrorKind::EmptyTensor, qc::gguf::ErrorKind::Overflow] }
fn _423(a: usize, b: qc::TensorType) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::PartialBlock { columns: a, ty: b } }
fn _424(a: u64, b: u64) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::Truncated { needed: a, present: b } }
fn _425(a: u32) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::ValueType(a) }
fn _426(a: u32) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::Version(a) }
fn _427<'a, 'long: 'a>(a: qc::gguf::Gguf<'long>) -> qc::gguf::Gguf<'a> { a }
fn _428<'a>(a: &'a [u8]) -> Result<qc::gguf::Gguf<'a>, qc::gguf::Error> { <qc::gguf::Gguf<'a>>::parse(a) }
fn _429<'a>(a: &'a [u8], b: impl FnMut(qc::gguf::Entry<'a>)) -> Result<qc::gguf::Gguf<'a>, qc::gguf::Error> { <qc::gguf::Gguf<'a>>::parse_with(a, b) }
fn _430<'a>(a: &qc::gguf::Gguf<'a>) -> impl Iterator<Item = (&'a str, qc::gguf::Value<'a>)> + use<'a> { method!(qc::gguf::Gguf<'a>, metadata(a)) }
fn _431<'a>(a: &qc::gguf::Gguf<'a>) -> impl Iterator<Item = (&'a str, u32)> + use<'a> { method!(qc::gguf::Gguf<'a>, unknown_tensors(a)) }
fn _432<'a>(a: &qc::gguf::Gguf<'a>) -> impl Iterator<Item = qc::gguf::Tensor<'a>> + use<'a> { method!(qc::gguf::Gguf<'a>, tensors(a)) }
fn _433<'a>(a: &qc::gguf::Gguf<'a>) -> impl Send + Iterator<Item = (&'a str, qc::gguf::Value<'a>)> + use<'a> { method!(qc::gguf::Gguf<'a>, metadata(a)) }
fn _434<'a>(a: &qc::gguf::Gguf<'a>) -> impl Send + Iterator<Item = (&'a str, u32)> + use<'a> { method!(qc::gguf::Gguf<'a>, unknown_tensors(a)) }
fn _435<'a>(a: &qc::gguf::Gguf<'a>) -> impl Send + Iterator<Item = qc::gguf::Tensor<'a>> + use<'a> { method!(qc::gguf::Gguf<'a>, tensors(a)) }
fn _436<'a>(a: &qc::gguf::Gguf<'a>) -> impl Sync + Iterator<Item = (&'a str, qc::gguf::Value<'a>)> + use<'a> { method!(qc::gguf::Gguf<'a>, metadata(a)) }
fn _437<'a>(a: &qc::gguf::Gguf<'a>) -> impl Sync + Iterator<Item = (&'a str, u32)> + use<'a> { method!(qc::gguf::Gguf<'a>, unknown_tensors(a)) }
fn _438<'a>(a: &qc::gguf::Gguf<'a>) -> impl Sync + Iterator<Item = qc::gguf::Tensor<'a>> + use<'a> { method!(qc::gguf::Gguf<'a>, tensors(a)) }
fn _439<'a>(a: &qc::gguf::Gguf<'a>) -> u32 { method!(qc::gguf::Gguf<'a>, version(a)) }
fn _440<'a>(a: &qc::gguf::Gguf<'a>, b: &str) -> Option<qc::gguf::Tensor<'a>> { method!(qc::gguf::Gguf<'a>, tensor(a, b)) }
fn _441<'a>(a: &qc::gguf::Gguf<'a>, b: &str) -> Option<qc::gguf::Value<'a>> { method!(qc::gguf::Gguf<'a>, get(a, b)) }
fn _442<'a>(a: qc::gguf::Gguf<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _443<'i>(a: qc::gguf::Gguf<'i>) -> impl std::fmt::Debug { a }
fn _444<'a, 'long: 'a>(a: qc::gguf::Items<'long>) -> qc::gguf::Items<'a> { a }
fn _445<'a>(a: qc::gguf::Items<'a>) -> impl Clone + Iterator<Item = qc::gguf::Value<'a>> + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _446<'i>(a: qc::gguf::Items<'i>) -> impl ExactSizeIterator { a }
const _: [u8; 4] = qc::gguf::MAGIC;
fn _448<'a, 'long: 'a>(a: qc::gguf::Tensor<'long>) -> qc::gguf::Tensor<'a> { a }
fn _449<'a>(a: &mut qc::gguf::Tensor<'a>) -> (*mut &'a str, *mut qc::TensorType, *mut qc::gguf::Dims, *mut &'a [u8], *mut usize) { (&raw mut a.name, &raw mut a.ty, &raw mut a.dims, &raw mut a.data, &raw mut a.offset) }
fn _450<'a>(a: qc::gguf::Tensor<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _451<'i>(a: &qc::gguf::Tensor<'i>) -> usize { method!(qc::gguf::Tensor<'i>, columns(a)) }
fn _452<'i>(a: &qc::gguf::Tensor<'i>) -> usize { method!(qc::gguf::Tensor<'i>, rows(a)) }
fn _453<'i>(a: qc::gguf::Tensor<'i>) -> impl std::fmt::Debug { a }
fn _454<'a, 'long: 'a>(a: qc::gguf::Value<'long>) -> qc::gguf::Value<'a> { a }
fn _455<'a>(a: &qc::gguf::Value<'a>) -> Option<&'a [u8]> { method!(qc::gguf::Value<'a>, as_bytes(a)) }
fn _456<'a>(a: &qc::gguf::Value<'a>) -> Option<&'a str> { method!(qc::gguf::Value<'a>, as_str(a)) }
fn _457<'a>(a: &qc::gguf::Value<'a>) -> Option<bool> { method!(qc::gguf::Value<'a>, as_bool(a)) }
fn _458<'a>(a: &qc::gguf::Value<'a>) -> Option<f32> { method!(qc::gguf::Value<'a>, as_f32(a)) }
fn _459<'a>(a: &qc::gguf::Value<'a>) -> Option<i64> { method!(qc::gguf::Value<'a>, as_i64(a)) }
fn _460<'a>(a: &qc::gguf::Value<'a>) -> Option<qc::gguf::Array<'a>> { method!(qc::gguf::Value<'a>, as_array(a)) }
fn _461<'a>(a: &qc::gguf::Value<'a>) -> Option<u64> { method!(qc::gguf::Value<'a>, as_u64(a)) }
fn _462<'a>(a: &qc::gguf::Value<'a>) -> qc::gguf::ValueType { method!(qc::gguf::Value<'a>, ty(a)) }
fn _463<'a>(a: &qc::gguf::Value<'a>, b: impl FnMut(&[u8])) { method!(qc::gguf::Value<'a>, encode(a, b)) }
fn _464<'a>(a: qc::gguf::Value<'a>) -> impl Clone + Copy + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _465<'a>(a: qc::gguf::ValueType, b: &'a [u8]) -> Option<qc::gguf::Value<'a>> { <qc::gguf::Value<'a>>::decode(a, b) }
fn _466<'a>(a: qc::gguf::Array<'a>) -> qc::gguf::Value<'a> { qc::gguf::Value::Array(a) }
fn _467<'a>(a: bool) -> qc::gguf::Value<'a> { qc::gguf::Value::Bool(a) }
fn _468<'a>(a: f32) -> qc::gguf::Value<'a> { qc::gguf::Value::F32(a) }
fn _469<'a>(a: f64) -> qc::gguf::Value<'a> { qc::gguf::Value::F64(a) }
fn _470<'a>(a: i16) -> qc::gguf::Value<'a> { qc::gguf::Value::I16(a) }
fn _471<'a>(a: i32) -> qc::gguf::Value<'a> { qc::gguf::Value::I32(a) }
fn _472<'a>(a: i64) -> qc::gguf::Value<'a> { qc::gguf::Value::I64(a) }
fn _473<'a>(a: i8) -> qc::gguf::Value<'a> { qc::gguf::Value::I8(a) }
fn _474<'a>(a: &'a [u8]) -> qc::gguf::Value<'a> { qc::gguf::Value::String(a) }
fn _475<'a>(a: u16) -> qc::gguf::Value<'a> { qc::gguf::Value::U16(a) }
fn _476<'a>(a: u32) -> qc::gguf::Value<'a> { qc::gguf::Value::U32(a) }
fn _477<'a>(a: u64) -> qc::gguf::Value<'a> { qc::gguf::Value::U64(a) }
fn _478<'a>(a: u8) -> qc::gguf::Value<'a> { qc::gguf::Value::U8(a) }
const fn _479(a: qc::gguf::ValueType) -> u32 { method!(qc::gguf::ValueType, id(a)) }
fn _480(a: qc::gguf::ValueType) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
const _: () = assert!(qc::gguf::ValueType::U8 as i128 == 0 && qc::gguf::ValueType::I8 as i128 == 1 && qc::gguf::ValueType::U16 as i128 == 2 && qc::gguf::ValueType::I16 as i128 == 3 && qc::gguf::ValueType::U32 as i128 == 4 && qc::gguf::ValueType::I32 as i128 == 5 && qc::gguf::ValueType::F32 as i128 == 6 && qc::gguf::ValueType::U64 as i128 == 10 && qc::gguf::ValueType::I64 as i128 == 11 && qc::gguf::ValueType::F64 as i128 == 12 && qc::gguf::ValueType::Bool as i128 == 7 && qc::gguf::ValueType::String as i128 == 8 && qc::gguf::ValueType::Array as i128 == 9);
const _: usize = qc::gguf::limits::ALIGNMENT;
const _: usize = qc::gguf::limits::ARRAY_ITEMS;
const _: usize = qc::gguf::limits::DIMS;
const _: usize = qc::gguf::limits::KEYS;
const _: usize = qc::gguf::limits::NAME_BYTES;
const _: usize = qc::gguf::limits::NESTING;
const _: usize = qc::gguf::limits::STRING_BYTES;
const _: usize = qc::gguf::limits::TENSORS;
fn _490(a: qc::ops::Gate) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _491() -> [qc::ops::Gate; 2] { [qc::ops::Gate::Silu, qc::ops::Gate::Gelu] }
fn _492(a: qc::ops::Pairing) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _493() -> [qc::ops::Pairing; 2] { [qc::ops::Pairing::Adjacent, qc::ops::Pairing::Halves] }
fn _494(a: qc::Cpu, b: &mut [f32], c: &[f32]) -> Result<(), qc::Error> { qc::ops::add(a, b, c) }
fn _495(a: qc::Cpu, b: &mut [f32], c: &[f32], d: &[f32]) -> Result<(), qc::Error> { qc::ops::add_products(a, b, c, d) }
fn _496(a: qc::Cpu, b: &[f32]) -> bool { qc::ops::are_finite(a, b) }
fn _497(a: qc::Cpu, b: qc::ops::Gate, c: &mut [f32], d: &[f32]) -> Result<(), qc::Error> { qc::ops::gate(a, b, c, d) }
fn _498(a: qc::Cpu, b: &[f32], c: f32) -> f32 { qc::ops::inverse_rms(a, b, c) }
fn _499(a: qc::Cpu, b: &mut [f32], c: &[f32], d: f32) -> Result<(), qc::Error> { qc::ops::rms_norm(a, b, c, d) }
fn _500(a: qc::Cpu, b: qc::ops::Pairing, c: &mut [f32], d: &[f32]) -> Result<(), qc::Error> { qc::ops::rope(a, b, c, d) }
fn _501(a: usize, b: &[f32], c: &mut [f32]) -> Result<(), qc::Error> { qc::ops::rope_turns(a, b, c) }
fn _502(a: qc::Cpu, b: &mut [f32], c: f32) { qc::ops::scale(a, b, c) }
fn _503(a: qc::Cpu, b: &mut [f32], c: f32) { qc::ops::soft_cap(a, b, c) }
fn _504(a: qc::Cpu, b: &mut [f32], c: f32, d: &[f32]) -> Result<(), qc::Error> { qc::ops::weigh(a, b, c, d) }
fn _505(a: &mut qc::work::Claim) -> (*mut usize, *mut std::ops::Range<usize>) { (&raw mut a.phase, &raw mut a.tickets) }
fn _506(a: qc::work::Claim) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
const fn _507() -> qc::work::Cursor { <qc::work::Cursor>::new() }
fn _508(a: &qc::work::Cursor) -> bool { method!(qc::work::Cursor, is_done(a)) }
fn _509(a: &qc::work::Cursor) -> usize { method!(qc::work::Cursor, threads(a)) }
fn _510(a: &qc::work::Cursor, b: [usize; 2], c: usize) { method!(qc::work::Cursor, start(a, b, c)) }
fn _511(a: &qc::work::Cursor, b: usize) -> Option<qc::work::Claim> { method!(qc::work::Cursor, claim(a, b)) }
fn _512(a: &qc::work::Cursor, b: usize) -> bool { method!(qc::work::Cursor, has_work(a, b)) }
fn _513(a: &qc::work::Cursor, b: usize) -> qc::work::Progress { method!(qc::work::Cursor, finish(a, b)) }
fn _514(a: qc::work::Cursor) -> impl Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _515<P: std::fmt::Debug>(a: qc::work::Grained<P>) -> impl std::fmt::Debug { a }
fn _516<P>(a: qc::work::Grained<P>) -> impl Send where P: Send { a }
fn _517<P>(a: qc::work::Grained<P>) -> impl Sync where P: Sync { a }
fn _518<P>(a: qc::work::Grained<P>) -> impl Unpin where P: Unpin { a }
fn _519<P>(a: qc::work::Grained<P>) -> impl std::panic::RefUnwindSafe where P: std::panic::RefUnwindSafe { a }
fn _520<P>(a: qc::work::Grained<P>) -> impl std::panic::UnwindSafe where P: std::panic::UnwindSafe { a }
fn _521<'a, 'long: 'a, T>(a: qc::work::Grid<'long, T>) -> qc::work::Grid<'a, T> { a }
fn _522<'a, T: std::fmt::Debug>(a: qc::work::Grid<'a, T>) -> impl std::fmt::Debug { a }
fn _523<'a, T>(a: &'a mut [T], b: usize, c: usize) -> qc::work::Grid<'a, T> { <qc::work::Grid<'a, T>>::new(a, b, c) }
fn _524<'a, T>(a: &qc::work::Grid<'a, T>) -> (usize, usize) { method!(qc::work::Grid<'a, T>, origin(a)) }
fn _525<'a, T>(a: &qc::work::Grid<'a, T>) -> bool { method!(qc::work::Grid<'a, T>, is_empty(a)) }
fn _526<'a, T>(a: &qc::work::Grid<'a, T>) -> usize { method!(qc::work::Grid<'a, T>, columns(a)) }
fn _527<'a, T>(a: &qc::work::Grid<'a, T>) -> usize { method!(qc::work::Grid<'a, T>, rows(a)) }
fn _528<'a, T>(a: qc::work::Grid<'a, T>) -> impl From<&'a mut [T]> + Unpin { a }
fn _529<'a, T>(a: qc::work::Grid<'a, T>) -> impl std::panic::RefUnwindSafe where T: std::panic::RefUnwindSafe { a }
fn _530<'a, T>(a: qc::work::Grid<'a, T>, b: impl std::ops::RangeBounds<usize>, c: impl std::ops::RangeBounds<usize>) -> qc::work::Grid<'a, T> { method!(qc::work::Grid<'a, T>, view(a, b, c)) }
fn _531<'a, T>(a: qc::work::Grid<'a, T>, b: usize) -> (qc::work::Grid<'a, T>, qc::work::Grid<'a, T>) { method!(qc::work::Grid<'a, T>, split_at_column(a, b)) }
fn _532<'a, T>(a: qc::work::Grid<'a, T>, b: usize) -> qc::work::Split<'a, T> { method!(qc::work::Grid<'a, T>, by_columns(a, b)) }
fn _533<'a, T>(a: qc::work::Grid<'a, T>, b: usize) -> qc::work::Split<'a, T> { method!(qc::work::Grid<'a, T>, by_rows(a, b)) }
fn _534<'a, T>(a: qc::work::Grid<'a, T>, b: usize, c: usize) -> qc::work::Split<'a, T> { method!(qc::work::Grid<'a, T>, by_tiles(a, b, c)) }
fn _535<'i, T: Send>(a: qc::work::Grid<'i, T>) -> impl Send { a }
fn _536<'i, T: Sync>(a: qc::work::Grid<'i, T>) -> impl Sync { a }
fn _537<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>) -> Option<&'s mut [T]> { method!(qc::work::Grid<'a, T>, as_mut_slice(a)) }
fn _538<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>) -> impl ExactSizeIterator<Item = &'s mut [T]> { method!(qc::work::Grid<'a, T>, rows_mut(a)) }
fn _539<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>) -> qc::work::Grid<'s, T> { method!(qc::work::Grid<'a, T>, reborrow(a)) }
fn _540<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>, b: usize) -> &'s mut [T] { method!(qc::work::Grid<'a, T>, row_mut(a, b)) }
fn _541<'s, 'a, T>(a: &'s qc::work::Grid<'a, T>, b: usize) -> &'s [T] { method!(qc::work::Grid<'a, T>, row(a, b)) }
fn _542<A: qc::work::Phase, B: qc::work::Phase, C: qc::work::Phase, D: qc::work::Phase>(a: (A, B, C, D)) -> impl qc::work::Phase { a }
fn _543<A: qc::work::Phase, B: qc::work::Phase, C: qc::work::Phase>(a: (A, B, C)) -> impl qc::work::Phase { a }
fn _544<A: qc::work::Phase, B: qc::work::Phase>(a: (A, B)) -> impl qc::work::Phase { a }
fn _545<P: qc::work::Phase, const N: usize>(a: [P; N]) -> impl qc::work::Phase { a }
fn _546<P: qc::work::Phase>(a: qc::work::Grained<P>) -> impl qc::work::Phase { a }
fn _547<This: qc::work::Phase>(a: &This) -> usize { method!(This, grain(a)) }
fn _548<This: qc::work::Phase>(a: &This) -> usize { method!(This, tickets(a)) }
fn _549<This: qc::work::Phase>(a: &This) -> usize { method!(This, units(a)) }
fn _550<This: qc::work::Phase>(a: This) -> impl Sync { a }
fn _551<This: qc::work::Phase>(a: This, b: usize) -> qc::work::Grained<This> where This: Sized { method!(This, with_grain(a, b)) }
unsafe fn _552<'p, This: qc::work::Phase>(a: &This) -> <This as qc::work::Phase>::Whole<'p> { method!(This, whole(a)) }
unsafe fn _553<This: qc::work::Phase>(a: &This, b: std::ops::Range<usize>, c: impl FnMut(std::ops::Range<usize>, <This as qc::work::Phase>::Piece<'_>)) { method!(This, visit(a, b, c)) }
fn _554(a: qc::work::Progress) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _555() -> [qc::work::Progress; 3] { [qc::work::Progress::Pending, qc::work::Progress::Opened, qc::work::Progress::Done] }
fn _556<'a, 'long: 'a, T>(a: qc::work::Split<'long, T>) -> qc::work::Split<'a, T> { a }
fn _557<'a, T: std::fmt::Debug>(a: qc::work::Split<'a, T>) -> impl std::fmt::Debug { a }
fn _558<'a, T>(a: qc::work::Split<'a, T>) -> impl Send where T: Send { a }
fn _559<'a, T>(a: qc::work::Split<'a, T>) -> impl Sync where T: Sync { a }
fn _560<'a, T>(a: qc::work::Split<'a, T>) -> impl Unpin { a }
fn _561<'a, T>(a: qc::work::Split<'a, T>) -> impl std::panic::RefUnwindSafe where T: std::panic::RefUnwindSafe { a }
fn _562<'i, T: Send + Sync + 'static>(a: qc::work::Split<'i, T>) -> impl qc::work::Phase { a }
fn _563<'i, T>(a: qc::work::Split<'i, T>, b: usize) -> qc::work::Split<'i, T> { method!(qc::work::Split<'i, T>, starting_at(a, b)) }
fn _564(a: &mut qc::work::Units) -> (*mut usize,) { (&raw mut a.0,) }
fn _565(a: qc::work::Units) -> impl Clone + Copy + Send + Sync + Unpin + qc::work::Phase + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _566(a: usize) -> qc::work::Units { qc::work::Units(a) }
#[cfg(default_features)] fn _567(a: q::HubError) -> impl From<q::FileError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
#[cfg(default_features)] fn _568() -> [q::HubError; 1] { [q::HubError::Cancelled] }
#[cfg(default_features)] fn _569(a: String, b: &'static str) -> q::HubError { q::HubError::Corrupt { file: a, property: b } }
#[cfg(default_features)] fn _570(a: String, b: u16) -> q::HubError { q::HubError::Denied { repo: a, status: b } }
#[cfg(default_features)] fn _571(a: Box<q::FileError>) -> q::HubError { q::HubError::File(a) }
#[cfg(default_features)] fn _572(a: String, b: String) -> q::HubError { q::HubError::Gated { repo: a, page: b } }
#[cfg(default_features)] fn _573(a: String, b: String) -> q::HubError { q::HubError::Malformed { repo: a, reason: b } }
#[cfg(default_features)] fn _574(a: String, b: String) -> q::HubError { q::HubError::MissingFile { repo: a, name: b } }
#[cfg(default_features)] fn _575(a: String) -> q::HubError { q::HubError::NotFound { repo: a } }
#[cfg(default_features)] fn _576(a: String) -> q::HubError { q::HubError::Offline { repo: a } }
#[cfg(default_features)] fn _577(a: &'static str, b: String) -> q::HubError { q::HubError::Setting { variable: a, reason: b } }
#[cfg(default_features)] fn _578(a: String, b: u16, c: String) -> q::HubError { q::HubError::Status { host: a, status: b, what: c } }
#[cfg(default_features)] fn _579(a: String, b: String) -> q::HubError { q::HubError::Unreachable { host: a, reason: b } }
#[cfg(default_features)] fn _580() -> q::HubSettings { <q::HubSettings>::from_env() }
#[cfg(default_features)] fn _581(a: &mut q::HubSettings) -> (*mut String, *mut Option<String>, *mut bool, *mut std::time::Duration, *mut Option<std::path::PathBuf>) { (&raw mut a.endpoint, &raw mut a.token, &raw mut a.offline, &raw mut a.timeout, &raw mut a.shared_cache) }
#[cfg(default_features)] fn _582(a: q::HubSettings) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
#[cfg(default_features)] fn _583(a: q::ImportError) -> impl From<q::FileError> + From<q::HubError> + From<q::QuantizeError> + From<q::UnknownRecipe> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
#[cfg(default_features)] fn _584(a: q::HubError) -> q::ImportError { q::ImportError::Hub(a) }
#[cfg(default_features)] fn _585<'a>(a: &mut q::ImportOptions<'a>) -> (*mut Option<std::path::PathBuf>, *mut q::HubSettings, *mut q::PoolOptions, *mut Option<&'a str>, *mut Option<&'a (dyn Fn(q::ImportProgress<'_>) -> std::ops::ControlFlow<()> + Sync)>) { (&raw mut a.cache, &raw mut a.hub, &raw mut a.pool, &raw mut a.calibration, &raw mut a.progress) }
