// Written by `.ci/released record`. Never edit it: programs in use rely on every line.
#![allow(warnings)]
use quernel_core as qc;
use quernel as q;
macro_rules! method { ($T:ty, $f:ident $(::<$($G:tt),*>)? ($a:ident $(, $b:ident)*)) => {
    if true { $a.$f $(::<$($G),*>)? ($($b),*) } else { <$T>::$f $(::<$($G),*>)? ($a $(, $b)*) }
} }
fn _0(a: q::Activity) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _1() -> [q::Activity; 6] { [q::Activity::Downloading, q::Activity::Converting, q::Activity::Calibrating, q::Activity::Waiting, q::Activity::UsingOutdated, q::Activity::UsingSpare] }
fn _2(a: &q::AnswerCanceller) { method!(q::AnswerCanceller, cancel(a)) }
fn _3(a: q::AnswerCanceller) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _4(a: q::CacheType) -> qc::CacheType { a }
fn _5(a: &q::Canceller) { method!(q::Canceller, cancel(a)) }
fn _6(a: &q::Canceller) { method!(q::Canceller, reset(a)) }
fn _7(a: q::Canceller) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _8(a: &mut q::Chat) -> (*mut Vec<q::Message>, *mut Vec<q::Tool>, *mut q::ToolChoice, *mut bool, *mut ::serde_json::Map<String, ::serde_json::Value>, *mut bool) { (&raw mut a.messages, &raw mut a.tools, &raw mut a.tool_choice, &raw mut a.parallel_tool_calls, &raw mut a.variables, &raw mut a.continues_last) }
fn _9(a: impl Into<Vec<q::Message>>) -> q::Chat { <q::Chat>::new(a) }
fn _10(a: q::Chat) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _11(a: q::Chat, b: ::serde_json::Map<String, ::serde_json::Value>) -> q::Chat { method!(q::Chat, variables(a, b)) }
fn _12(a: q::Chat, b: Vec<q::Tool>) -> q::Chat { method!(q::Chat, tools(a, b)) }
fn _13(a: q::Chat, b: bool) -> q::Chat { method!(q::Chat, continues_last(a, b)) }
fn _14(a: q::Chat, b: bool) -> q::Chat { method!(q::Chat, parallel_tool_calls(a, b)) }
fn _15(a: q::Chat, b: q::ToolChoice) -> q::Chat { method!(q::Chat, tool_choice(a, b)) }
fn _16(a: &mut q::ChatOptions) -> (*mut Option<bool>, *mut bool) { (&raw mut a.thinking, &raw mut a.generation_prompt) }
fn _17(a: q::ChatOptions) -> impl Clone + Copy + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _18(a: q::ChatOptions, b: bool) -> q::ChatOptions { method!(q::ChatOptions, generation_prompt(a, b)) }
fn _19(a: q::ChatOptions, b: bool) -> q::ChatOptions { method!(q::ChatOptions, thinking(a, b)) }
fn _20() -> q::ChatTemplate { <q::ChatTemplate>::chatml() }
fn _21(a: &q::ChatTemplate, b: &q::Tokenizer, c: &[q::Message], d: q::ChatOptions) -> Result<String, q::TokenError> { method!(q::ChatTemplate, render(a, b, c, d)) }
fn _22(a: &q::ChatTemplate, b: &q::Tokenizer, c: &[q::Message], d: q::ChatOptions) -> Result<Vec<u32>, q::TokenError> { method!(q::ChatTemplate, encode(a, b, c, d)) }
fn _23(a: &q::ChatTemplate, b: &q::Tokenizer, c: &q::Chat, d: q::ChatOptions) -> Result<String, q::TokenError> { method!(q::ChatTemplate, render_chat(a, b, c, d)) }
fn _24(a: &q::ChatTemplate, b: &q::Tokenizer, c: &q::Chat, d: q::ChatOptions) -> Result<Vec<u32>, q::TokenError> { method!(q::ChatTemplate, encode_chat(a, b, c, d)) }
fn _25(a: &q::ModelFile) -> Result<q::ChatTemplate, q::TokenError> { <q::ChatTemplate>::from_file(a) }
fn _26(a: &str) -> Result<q::ChatTemplate, q::TokenError> { <q::ChatTemplate>::new(a) }
fn _27(a: q::ChatTemplate) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _28(a: &mut q::Context) -> q::AnswerCanceller { method!(q::Context, answer_canceller(a)) }
fn _29(a: &mut q::Context, b: &[u32], c: &[u32], d: usize) -> Result<Vec<q::Logprobs>, q::Error> { method!(q::Context, score_tokens(a, b, c, d)) }
fn _30(a: &mut q::Context, b: &[u32], c: impl FnMut(usize, &[f32])) -> Result<(), q::Error> { method!(q::Context, evaluate_each(a, b, c)) }
fn _31(a: &mut q::Context, b: &str, c: &str, d: usize) -> Result<Vec<q::Logprobs>, q::Error> { method!(q::Context, score(a, b, c, d)) }
fn _32(a: &mut q::Context, b: Option<q::Speculator>) -> Option<q::Speculator> { method!(q::Context, set_speculator(a, b)) }
fn _33(a: &mut q::Context, b: bool) { method!(q::Context, set_profiling(a, b)) }
fn _34(a: &mut q::Context, b: impl AsRef<std::path::Path>) -> Result<String, q::Error> { method!(q::Context, load(a, b)) }
fn _35(a: &mut q::Context, b: usize) { method!(q::Context, rewind(a, b)) }
fn _36(a: &q::Context) -> Result<q::Context, q::Error> { method!(q::Context, fork(a)) }
fn _37(a: &q::Context) -> impl Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Context, profile(a)) }
fn _38(a: &q::Context) -> impl Send + Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Context, profile(a)) }
fn _39(a: &q::Context) -> impl Sync + Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Context, profile(a)) }
fn _40(a: &q::Context) -> q::Canceller { method!(q::Context, canceller(a)) }
fn _41(a: &q::Context) -> qc::CacheType { method!(q::Context, cache_type(a)) }
fn _42(a: &q::Context) -> u64 { method!(q::Context, evaluated(a)) }
fn _43(a: &q::Context) -> usize { method!(q::Context, batch(a)) }
fn _44(a: &q::Context) -> usize { method!(q::Context, capacity(a)) }
fn _45(a: &q::Context, b: impl AsRef<std::path::Path>, c: &str) -> Result<(), q::Error> { method!(q::Context, save(a, b, c)) }
fn _46(a: q::Context) -> impl Send + Sync + Unpin + std::fmt::Debug { a }
fn _47<'s>(a: &'s mut q::Context, b: &[q::Message], c: &q::GenerateOptions) -> Result<q::Generation<'s>, q::Error> { method!(q::Context, answer(a, b, c)) }
fn _48<'s>(a: &'s mut q::Context, b: &[u32]) -> Result<&'s [f32], q::Error> { method!(q::Context, evaluate(a, b)) }
fn _49<'s>(a: &'s mut q::Context, b: &[u32]) -> Result<&'s [f32], q::Error> { method!(q::Context, evaluate_prompt(a, b)) }
fn _50<'s>(a: &'s mut q::Context, b: &[u32], c: &q::GenerateOptions) -> Result<q::Generation<'s>, q::Error> { method!(q::Context, generate(a, b, c)) }
fn _51<'s>(a: &'s mut q::Context, b: &q::Chat, c: &q::GenerateOptions) -> Result<q::Generation<'s>, q::Error> { method!(q::Context, reply(a, b, c)) }
fn _52<'s>(a: &'s mut q::Context, b: &str, c: &q::GenerateOptions) -> Result<q::Generation<'s>, q::Error> { method!(q::Context, complete(a, b, c)) }
fn _53<'s>(a: &'s q::Context) -> &'s [u32] { method!(q::Context, tokens(a)) }
fn _54<'s>(a: &'s q::Context) -> &'s q::Model { method!(q::Context, model(a)) }
fn _55(a: &mut q::ContextOptions) -> (*mut Option<usize>, *mut Option<usize>, *mut qc::CacheType) { (&raw mut a.size, &raw mut a.batch, &raw mut a.cache_type) }
fn _56(a: q::ContextOptions) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _57(a: q::ContextOptions, b: qc::CacheType) -> q::ContextOptions { method!(q::ContextOptions, cache_type(a, b)) }
fn _58(a: q::ContextOptions, b: usize) -> q::ContextOptions { method!(q::ContextOptions, batch(a, b)) }
fn _59(a: q::ContextOptions, b: usize) -> q::ContextOptions { method!(q::ContextOptions, size(a, b)) }
fn _60(a: &q::CqTensor) -> &'static str { method!(q::CqTensor, type_name(a)) }
fn _61(a: &q::CqTensor) -> usize { method!(q::CqTensor, columns(a)) }
fn _62(a: &q::CqTensor) -> usize { method!(q::CqTensor, rows(a)) }
fn _63(a: &q::CqTensor, b: usize, c: &mut [f32]) { method!(q::CqTensor, decode_row(a, b, c)) }
fn _64(a: q::CqTensor) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _65(a: &mut q::Decoder) { method!(q::Decoder, cancel(a)) }
fn _66(a: &mut q::Decoder, b: &[f32]) -> Result<(), q::TokenError> { method!(q::Decoder, accept(a, b)) }
fn _67(a: &mut q::Decoder, b: usize) { method!(q::Decoder, limit_to_batch(a, b)) }
fn _68(a: &q::Decoder) -> Option<q::StopReason> { method!(q::Decoder, stop_reason(a)) }
fn _69(a: &q::Decoder) -> q::TokenCounts { method!(q::Decoder, counts(a)) }
fn _70(a: Vec<u32>, b: usize, c: &q::GenerateOptions) -> Result<q::Decoder, q::TokenError> { <q::Decoder>::answer(a, b, c) }
fn _71(a: Vec<u32>, b: usize, c: &q::GenerateOptions) -> Result<q::Decoder, q::TokenError> { <q::Decoder>::continuation(a, b, c) }
fn _72(a: q::Decoder) -> impl Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _73<'s>(a: &'s mut q::Decoder, b: &q::Tokenizer) -> Option<&'s str> { method!(q::Decoder, next_text(a, b)) }
fn _74<'s>(a: &'s mut q::Decoder, b: &q::Tokenizer) -> Option<(&'s [u32], usize)> { method!(q::Decoder, propose(a, b)) }
fn _75<'s>(a: &'s mut q::Decoder, b: &q::Tokenizer, c: &mut q::Speculator) -> Option<(&'s [u32], usize)> { method!(q::Decoder, propose_with(a, b, c)) }
fn _76<'s>(a: &'s q::Decoder) -> &'s [q::Logprobs] { method!(q::Decoder, logprobs(a)) }
fn _77<'s>(a: &'s q::Decoder) -> &'s [u32] { method!(q::Decoder, tokens(a)) }
fn _78<'a, 'long: 'a>(a: q::Draft<'long>) -> q::Draft<'a> { a }
fn _79<'a>(a: &mut q::Draft<'a>, b: &[f32]) -> Option<q::Guess> { method!(q::Draft<'a>, choose(a, b)) }
fn _80<'a>(a: q::Draft<'a>) -> impl Send + Sync + Unpin + std::panic::RefUnwindSafe { a }
fn _81<'i>(a: q::Draft<'i>) -> impl std::fmt::Debug { a }
fn _82<'s, 'a>(a: &'s q::Draft<'a>) -> &'s [u32] { method!(q::Draft<'a>, guesses(a)) }
fn _83<'s, 'a>(a: &'s q::Draft<'a>) -> &'s [u32] { method!(q::Draft<'a>, tokens(a)) }
fn _84(a: &q::Model, b: &q::Model, c: &q::ContextOptions) -> Result<q::DraftModel, q::Error> { <q::DraftModel>::new(a, b, c) }
fn _85(a: q::DraftModel) -> impl Send + Sync + Unpin + q::Drafter + std::fmt::Debug { a }
fn _86(a: q::DraftModel, b: impl FnOnce(q::Error) + Send + Sync + 'static) -> q::DraftModel { method!(q::DraftModel, on_failure(a, b)) }
const _: () = { struct Own(std::cell::Cell<u8>); impl q::Drafter for Own { fn guess(self: &mut Self, _: &mut q::Draft<'_>) -> Option<q::Guess> { panic!() } fn unread(self: &mut Self, _: &[u32]) -> usize { panic!() } fn read(self: &mut Self, _: &[u32], _: usize) { panic!() } fn skip(self: &mut Self, _: &[u32], _: usize) { panic!() } } };
const _: () = { struct Own(std::cell::Cell<u8>); impl q::Drafter for Own { fn guess(self: &mut Self, _: &mut q::Draft<'_>) -> Option<q::Guess> { panic!() } } };
const _: () = { struct Own(std::sync::MutexGuard<'static, u8>); impl q::Drafter for Own { fn guess(self: &mut Self, _: &mut q::Draft<'_>) -> Option<q::Guess> { panic!() } fn unread(self: &mut Self, _: &[u32]) -> usize { panic!() } fn read(self: &mut Self, _: &[u32], _: usize) { panic!() } fn skip(self: &mut Self, _: &[u32], _: usize) { panic!() } } };
const _: () = { struct Own(std::sync::MutexGuard<'static, u8>); impl q::Drafter for Own { fn guess(self: &mut Self, _: &mut q::Draft<'_>) -> Option<q::Guess> { panic!() } } };
const _: () = { struct Own; impl q::Drafter for Own { fn guess(self: &mut Self, _: &mut q::Draft<'_>) -> Option<q::Guess> { panic!() } fn unread(self: &mut Self, _: &[u32]) -> usize { panic!() } fn read(self: &mut Self, _: &[u32], _: usize) { panic!() } fn skip(self: &mut Self, _: &[u32], _: usize) { panic!() } } };
const _: () = { struct Own; impl q::Drafter for Own { fn guess(self: &mut Self, _: &mut q::Draft<'_>) -> Option<q::Guess> { panic!() } } };
fn _93(a: &dyn q::Drafter) {  }
fn _94<This: q::Drafter>(a: &mut This, b: &[u32]) -> usize { method!(This, unread(a, b)) }
fn _95<This: q::Drafter>(a: &mut This, b: &[u32], c: usize) { method!(This, read(a, b, c)) }
fn _96<This: q::Drafter>(a: &mut This, b: &[u32], c: usize) { method!(This, skip(a, b, c)) }
fn _97<This: q::Drafter>(a: &mut This, b: &mut q::Draft<'_>) -> Option<q::Guess> { method!(This, guess(a, b)) }
fn _98(a: &mut q::EmbedOptions) -> (*mut Option<q::Pooling>, *mut Option<bool>, *mut bool, *mut Option<usize>, *mut Option<usize>) { (&raw mut a.pooling, &raw mut a.normalize, &raw mut a.truncate, &raw mut a.size, &raw mut a.batch) }
fn _99(a: q::EmbedOptions) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _100(a: q::EmbedOptions, b: bool) -> q::EmbedOptions { method!(q::EmbedOptions, normalize(a, b)) }
fn _101(a: q::EmbedOptions, b: bool) -> q::EmbedOptions { method!(q::EmbedOptions, truncate(a, b)) }
fn _102(a: q::EmbedOptions, b: q::Pooling) -> q::EmbedOptions { method!(q::EmbedOptions, pooling(a, b)) }
fn _103(a: q::EmbedOptions, b: usize) -> q::EmbedOptions { method!(q::EmbedOptions, batch(a, b)) }
fn _104(a: q::EmbedOptions, b: usize) -> q::EmbedOptions { method!(q::EmbedOptions, size(a, b)) }
fn _105(a: &mut q::Embedder, b: &[impl AsRef<[u32]>]) -> Result<Vec<Vec<f32>>, q::Error> { method!(q::Embedder, embed_tokens(a, b)) }
fn _106(a: &mut q::Embedder, b: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>, q::Error> { method!(q::Embedder, embed(a, b)) }
fn _107(a: &mut q::Embedder, b: &str, c: &[impl AsRef<str>]) -> Result<Vec<f32>, q::Error> { method!(q::Embedder, rerank(a, b, c)) }
fn _108(a: &q::Embedder) -> usize { method!(q::Embedder, capacity(a)) }
fn _109(a: &q::Embedder, b: Option<&str>, c: &[impl AsRef<str>]) -> Result<Vec<usize>, q::Error> { method!(q::Embedder, count_tokens(a, b, c)) }
fn _110(a: q::Embedder) -> impl Send + Sync + Unpin + std::fmt::Debug { a }
fn _111(a: q::Error) -> impl From<q::FileError> + From<q::ImportError> + From<q::PoolOptionsError> + From<q::StateError> + From<q::TokenError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _112(a: usize, b: usize) -> q::Error { q::Error::ContextFull { needed: a, capacity: b } }
fn _113() -> [q::Error; 4] { [q::Error::EmptyInput, q::Error::Cancelled, q::Error::NotFinite, q::Error::OtherModel] }
fn _114(a: usize) -> q::Error { q::Error::EmptyText { index: a } }
fn _115(a: &'static str, b: bool) -> q::Error { q::Error::Encoder { architecture: a, is_reranker: b } }
fn _116(a: q::FileError) -> q::Error { q::Error::File(a) }
fn _117(a: Box<q::ImportError>) -> q::Error { q::Error::Import(a) }
fn _118(a: &'static str, b: usize, c: usize) -> q::Error { q::Error::InvalidOption { option: a, value: b, most: c } }
fn _119(a: qc::Level) -> q::Error { q::Error::Level { level: a } }
fn _120(a: String) -> q::Error { q::Error::MissingTensor { name: a } }
fn _121(a: &'static str) -> q::Error { q::Error::NotReranker { architecture: a } }
fn _122(a: std::io::Error) -> q::Error { q::Error::OutOfMemory(a) }
fn _123(a: q::PoolOptionsError) -> q::Error { q::Error::Pool(a) }
fn _124(a: q::StateError) -> q::Error { q::Error::State(a) }
fn _125(a: String, b: [usize; 2], c: [usize; 2]) -> q::Error { q::Error::TensorShape { name: a, expected: b, found: c } }
fn _126(a: usize, b: usize, c: usize, d: bool) -> q::Error { q::Error::TextTooLong { index: a, tokens: b, most: c, with_query: d } }
fn _127(a: q::TokenError) -> q::Error { q::Error::Token(a) }
fn _128(a: u32, b: usize) -> q::Error { q::Error::UnknownToken { token: a, vocab_size: b } }
fn _129(a: String, b: String) -> q::Error { q::Error::Unsupported { what: a, supported: b } }
fn _130(a: q::Event) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _131(a: String) -> q::Event { q::Event::Reasoning(a) }
fn _132(a: String) -> q::Event { q::Event::Text(a) }
fn _133(a: q::ToolCall) -> q::Event { q::Event::ToolCall(a) }
fn _134(a: q::FileError) -> impl Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _135(a: Box<q::ImportError>) -> q::FileError { q::FileError::Bundle(a) }
fn _136(a: Option<std::path::PathBuf>, b: Option<String>, c: qc::cq::FileError) -> q::FileError { q::FileError::Cq { path: a, tensor: b, error: c } }
fn _137(a: u32) -> q::FileError { q::FileError::CqVersion { version: a } }
fn _138(a: Option<std::path::PathBuf>, b: q::ForeignFile) -> q::FileError { q::FileError::Foreign { path: a, kind: b } }
fn _139(a: std::path::PathBuf, b: String) -> q::FileError { q::FileError::ForeignShard { path: a, reason: b } }
fn _140(a: Option<std::path::PathBuf>, b: usize) -> q::FileError { q::FileError::LoneShard { path: a, count: b } }
fn _141(a: Option<std::path::PathBuf>, b: Option<String>, c: Box<qc::gguf::Error>) -> q::FileError { q::FileError::Malformed { path: a, name: b, error: c } }
fn _142(a: String) -> q::FileError { q::FileError::MissingKey { key: a } }
fn _143(a: std::path::PathBuf, b: usize, c: usize) -> q::FileError { q::FileError::MissingShard { path: a, number: b, count: c } }
fn _144(a: std::path::PathBuf) -> q::FileError { q::FileError::OutputIsInput { path: a } }
fn _145(a: Option<std::path::PathBuf>, b: String, c: String) -> q::FileError { q::FileError::OverlappingTensors { path: a, first: b, second: c } }
fn _146(a: Option<std::path::PathBuf>, b: std::io::Error) -> q::FileError { q::FileError::Read { path: a, error: b } }
fn _147(a: Option<std::path::PathBuf>, b: String) -> q::FileError { q::FileError::RepeatedKey { path: a, key: b } }
fn _148(a: Option<std::path::PathBuf>, b: String) -> q::FileError { q::FileError::RepeatedTensor { path: a, name: b } }
fn _149(a: Vec<u32>, b: Vec<qc::TensorType>, c: Vec<qc::TensorType>) -> q::FileError { q::FileError::TensorTypes { unknown: a, unsupported: b, supported: c } }
fn _150(a: std::path::PathBuf, b: q::TextError) -> q::FileError { q::FileError::Text { path: a, error: b } }
fn _151(a: Option<std::path::PathBuf>, b: u64, c: u64) -> q::FileError { q::FileError::Truncated { path: a, needed: b, present: c } }
fn _152(a: String) -> q::FileError { q::FileError::UnsafeName { name: a } }
fn _153(a: std::path::PathBuf, b: std::io::Error) -> q::FileError { q::FileError::Write { path: a, error: b } }
fn _154(a: String, b: String, c: String) -> q::FileError { q::FileError::WrongValue { key: a, expected: b, found: c } }
fn _155(a: q::ForeignFile) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _156() -> [q::ForeignFile; 17] { [q::ForeignFile::Folder, q::ForeignFile::Stream, q::ForeignFile::Empty, q::ForeignFile::Zeros, q::ForeignFile::LfsPointer, q::ForeignFile::WebPage, q::ForeignFile::Json, q::ForeignFile::Text, q::ForeignFile::OldGgml, q::ForeignFile::BigEndian, q::ForeignFile::Safetensors, q::ForeignFile::Zip, q::ForeignFile::Archive, q::ForeignFile::LoraAdapter, q::ForeignFile::Projector, q::ForeignFile::Accessory, q::ForeignFile::Unknown] }
fn _157(a: u32) -> q::ForeignFile { q::ForeignFile::Version(a) }
fn _158(a: &mut q::GenerateOptions) -> (*mut q::Sampling, *mut Option<usize>, *mut Vec<String>, *mut Option<bool>, *mut bool, *mut Option<usize>, *mut Option<std::sync::Arc<dyn q::LogitsHook>>) { (&raw mut a.sampling, &raw mut a.max_tokens, &raw mut a.stop, &raw mut a.thinking, &raw mut a.draft, &raw mut a.logprobs, &raw mut a.logits_hook) }
fn _159(a: q::GenerateOptions) -> impl Clone + Default + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _160(a: q::GenerateOptions, b: bool) -> q::GenerateOptions { method!(q::GenerateOptions, draft(a, b)) }
fn _161(a: q::GenerateOptions, b: bool) -> q::GenerateOptions { method!(q::GenerateOptions, thinking(a, b)) }
fn _162(a: q::GenerateOptions, b: impl IntoIterator<Item = impl Into<String>>) -> q::GenerateOptions { method!(q::GenerateOptions, stop(a, b)) }
fn _163(a: q::GenerateOptions, b: impl q::LogitsHook + 'static) -> q::GenerateOptions { method!(q::GenerateOptions, logits_hook(a, b)) }
fn _164(a: q::GenerateOptions, b: q::Sampling) -> q::GenerateOptions { method!(q::GenerateOptions, sampling(a, b)) }
fn _165(a: q::GenerateOptions, b: usize) -> q::GenerateOptions { method!(q::GenerateOptions, logprobs(a, b)) }
fn _166(a: q::GenerateOptions, b: usize) -> q::GenerateOptions { method!(q::GenerateOptions, max_tokens(a, b)) }
fn _167<'a, 'long: 'a>(a: q::Generation<'long>) -> q::Generation<'a> { a }
fn _168<'a>(a: &mut q::Generation<'a>) -> Result<Option<q::Event>, q::Error> { method!(q::Generation<'a>, next_event(a)) }
fn _169<'a>(a: &mut q::Generation<'a>) -> Result<String, q::Error> { method!(q::Generation<'a>, remaining_text(a)) }
fn _170<'a>(a: &q::Generation<'a>) -> Option<q::StopReason> { method!(q::Generation<'a>, stop_reason(a)) }
fn _171<'a>(a: &q::Generation<'a>) -> q::TokenCounts { method!(q::Generation<'a>, counts(a)) }
fn _172<'a>(a: q::Generation<'a>) -> impl Send + Sync + Unpin { a }
fn _173<'i>(a: q::Generation<'i>) -> impl std::fmt::Debug { a }
fn _174<'s, 'a>(a: &'s mut q::Generation<'a>) -> Result<Option<&'s str>, q::Error> { method!(q::Generation<'a>, next_text(a)) }
fn _175<'s, 'a>(a: &'s q::Generation<'a>) -> &'s [q::Logprobs] { method!(q::Generation<'a>, logprobs(a)) }
fn _176<'s, 'a>(a: &'s q::Generation<'a>) -> &'s [u32] { method!(q::Generation<'a>, tokens(a)) }
fn _177<W: std::fmt::Debug + std::io::Write>(a: q::GgufWriter<W>) -> impl std::fmt::Debug { a }
fn _178<W: std::io::Write>(a: &mut q::GgufWriter<W>, b: &[u8]) -> std::io::Result<()> { method!(q::GgufWriter<W>, write_data(a, b)) }
fn _179<W: std::io::Write>(a: W, b: &q::Metadata, c: impl IntoIterator<Item = (impl AsRef<str>, qc::TensorType, impl AsRef<[usize]>)>) -> std::io::Result<q::GgufWriter<W>> { <q::GgufWriter<W>>::new(a, b, c) }
fn _180<W: std::io::Write>(a: q::GgufWriter<W>) -> impl Send where W: Send { a }
fn _181<W: std::io::Write>(a: q::GgufWriter<W>) -> impl Sync where W: Sync { a }
fn _182<W: std::io::Write>(a: q::GgufWriter<W>) -> impl Unpin where W: Unpin { a }
fn _183<W: std::io::Write>(a: q::GgufWriter<W>) -> impl std::panic::RefUnwindSafe where W: std::panic::RefUnwindSafe { a }
fn _184<W: std::io::Write>(a: q::GgufWriter<W>) -> impl std::panic::UnwindSafe where W: std::panic::UnwindSafe { a }
fn _185<W: std::io::Write>(a: q::GgufWriter<W>) -> std::io::Result<W> { method!(q::GgufWriter<W>, finish(a)) }
fn _186(a: &mut q::Guess) -> (*mut u32, *mut f32) { (&raw mut a.token, &raw mut a.confidence) }
fn _187(a: q::Guess) -> impl Clone + Copy + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _188(a: u32, b: f32) -> q::Guess { <q::Guess>::new(a, b) }
fn _189(a: &mut q::Helper) -> bool { method!(q::Helper, help(a)) }
fn _190(a: &q::Helper) -> bool { method!(q::Helper, is_dismissed(a)) }
fn _191(a: q::Helper) -> impl Send + Sync + Unpin + std::fmt::Debug { a }
fn _192(a: q::ImportError) -> impl From<q::FileError> + From<q::QuantizeError> + From<q::UnknownRecipe> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _193(a: String, b: Vec<String>) -> q::ImportError { q::ImportError::Ambiguous { place: a, files: b } }
fn _194(a: q::FileError) -> q::ImportError { q::ImportError::File(a) }
fn _195(a: q::ImportError) -> () { match a { q::ImportError::Hub { .. } => (), _ => panic!() } }
fn _196(a: String) -> q::ImportError { q::ImportError::HubDisabled { repo: a } }
fn _197(a: std::path::PathBuf, b: String) -> q::ImportError { q::ImportError::Invalid { path: a, reason: b } }
fn _198(a: std::path::PathBuf) -> q::ImportError { q::ImportError::MissingFile { path: a } }
fn _199() -> [q::ImportError; 2] { [q::ImportError::NoCache, q::ImportError::Cancelled] }
fn _200(a: String) -> q::ImportError { q::ImportError::NoModel { place: a } }
fn _201(a: String, b: String, c: Vec<String>) -> q::ImportError { q::ImportError::NoSuchType { place: a, wanted: b, available: c } }
fn _202(a: std::path::PathBuf) -> q::ImportError { q::ImportError::NotFound { path: a } }
fn _203(a: String, b: String) -> q::ImportError { q::ImportError::Pickle { place: a, file: b } }
fn _204(a: Box<q::QuantizeError>) -> q::ImportError { q::ImportError::Quantize(a) }
fn _205(a: q::UnknownRecipe) -> q::ImportError { q::ImportError::Recipe(a) }
fn _206(a: std::path::PathBuf, b: String, c: String) -> q::ImportError { q::ImportError::Unsupported { path: a, what: b, supported: c } }
fn _207<'a, 'long: 'a>(a: q::ImportOptions<'long>) -> q::ImportOptions<'a> { a }
fn _208<'a>() -> q::ImportOptions<'a> { <q::ImportOptions<'a>>::from_env() }
fn _209<'a>(a: &mut q::ImportOptions<'a>) -> (*mut Option<std::path::PathBuf>, *mut q::PoolOptions, *mut Option<&'a str>, *mut Option<&'a (dyn Fn(q::ImportProgress<'_>) -> std::ops::ControlFlow<()> + Sync)>) { (&raw mut a.cache, &raw mut a.pool, &raw mut a.calibration, &raw mut a.progress) }
fn _210<'a>(a: q::ImportOptions<'a>) -> impl Clone + Default + Send + Sync + Unpin { a }
fn _211<'a>(a: q::ImportOptions<'a>, b: &'a (dyn Fn(q::ImportProgress<'_>) -> std::ops::ControlFlow<()> + Sync)) -> q::ImportOptions<'a> { method!(q::ImportOptions<'a>, progress(a, b)) }
fn _212<'a>(a: q::ImportOptions<'a>, b: &'a str) -> q::ImportOptions<'a> { method!(q::ImportOptions<'a>, calibration(a, b)) }
fn _213<'a>(a: q::ImportOptions<'a>, b: impl Into<std::path::PathBuf>) -> q::ImportOptions<'a> { method!(q::ImportOptions<'a>, cache(a, b)) }
fn _214<'a>(a: q::ImportOptions<'a>, b: q::PoolOptions) -> q::ImportOptions<'a> { method!(q::ImportOptions<'a>, pool(a, b)) }
fn _215<'i>(a: q::ImportOptions<'i>) -> impl std::fmt::Debug { a }
fn _216<'a, 'long: 'a>(a: q::ImportProgress<'long>) -> q::ImportProgress<'a> { a }
fn _217<'a>(a: &mut q::ImportProgress<'a>) -> (*mut q::Activity, *mut &'a str, *mut u64, *mut u64) { (&raw mut a.activity, &raw mut a.name, &raw mut a.done, &raw mut a.total) }
fn _218<'a>(a: q::ImportProgress<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _219(a: q::Level) -> qc::Level { a }
fn _220(a: &mut q::LoadOptions) -> (*mut Option<qc::Level>, *mut q::Residency, *mut bool, *mut bool, *mut q::PoolOptions) { (&raw mut a.level, &raw mut a.residency, &raw mut a.prepack, &raw mut a.prepack_if_small, &raw mut a.pool) }
fn _221(a: q::LoadOptions) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _222(a: q::LoadOptions, b: bool) -> q::LoadOptions { method!(q::LoadOptions, prepack(a, b)) }
fn _223(a: q::LoadOptions, b: bool) -> q::LoadOptions { method!(q::LoadOptions, prepack_if_small(a, b)) }
fn _224(a: q::LoadOptions, b: q::PoolOptions) -> q::LoadOptions { method!(q::LoadOptions, pool(a, b)) }
fn _225(a: q::LoadOptions, b: q::Residency) -> q::LoadOptions { method!(q::LoadOptions, residency(a, b)) }
fn _226(a: q::LoadOptions, b: qc::Level) -> q::LoadOptions { method!(q::LoadOptions, level(a, b)) }
const _: () = { struct Own; impl q::LogitsHook for Own { fn adjust(self: &Self, _: &[u32], _: &[u32], _: &mut [f32]) { panic!() } } };
fn _228(a: &dyn q::LogitsHook) {  }
fn _229<F: Fn(&[u32], &[u32], &mut [f32]) + Send + Sync + std::panic::RefUnwindSafe>(a: F) -> impl q::LogitsHook { a }
fn _230<This: q::LogitsHook>(a: &This, b: &[u32], c: &[u32], d: &mut [f32]) { method!(This, adjust(a, b, c, d)) }
fn _231<This: q::LogitsHook>(a: This) -> impl Send { a }
fn _232<This: q::LogitsHook>(a: This) -> impl Sync { a }
fn _233<This: q::LogitsHook>(a: This) -> impl std::panic::RefUnwindSafe { a }
fn _234(a: &[f32], b: u32, c: usize) -> q::Logprobs { <q::Logprobs>::new(a, b, c) }
fn _235(a: &mut q::Logprobs) -> (*mut u32, *mut f32, *mut Vec<(u32, f32)>) { (&raw mut a.token, &raw mut a.logprob, &raw mut a.top) }
fn _236(a: q::Logprobs) -> impl Clone + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _237(a: &mut q::Message) -> (*mut q::Role, *mut String, *mut Option<String>, *mut Vec<q::ToolCall>, *mut Option<String>, *mut Option<String>) { (&raw mut a.role, &raw mut a.content, &raw mut a.reasoning, &raw mut a.tool_calls, &raw mut a.tool_call_id, &raw mut a.name) }
fn _238(a: impl Into<String>) -> q::Message { <q::Message>::assistant(a) }
fn _239(a: impl Into<String>) -> q::Message { <q::Message>::system(a) }
fn _240(a: impl Into<String>) -> q::Message { <q::Message>::user(a) }
fn _241(a: impl Into<String>, b: impl Into<String>) -> q::Message { <q::Message>::tool(a, b) }
fn _242(a: q::Message) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _243(a: q::Message, b: String) -> q::Message { method!(q::Message, name(a, b)) }
fn _244(a: q::Message, b: String) -> q::Message { method!(q::Message, reasoning(a, b)) }
fn _245(a: q::Message, b: Vec<q::ToolCall>) -> q::Message { method!(q::Message, tool_calls(a, b)) }
fn _246() -> q::Metadata { <q::Metadata>::new() }
fn _247(a: &mut q::Metadata, b: &str) -> Option<q::OwnedValue> { method!(q::Metadata, remove(a, b)) }
fn _248(a: q::Metadata) -> impl Clone + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _249<'i>(a: q::Metadata) -> impl From<&'i q::ModelFile> { a }
fn _250<'s>(a: &'s mut q::Metadata, b: impl AsRef<str>, c: impl Into<q::OwnedValue>) -> &'s mut q::Metadata { method!(q::Metadata, set(a, b, c)) }
fn _251<'s>(a: &'s q::Metadata) -> impl ExactSizeIterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::Metadata, iter(a)) }
fn _252<'s>(a: &'s q::Metadata) -> impl Send + ExactSizeIterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::Metadata, iter(a)) }
fn _253<'s>(a: &'s q::Metadata) -> impl Sync + ExactSizeIterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::Metadata, iter(a)) }
fn _254<'s>(a: &'s q::Metadata, b: &str) -> Option<qc::gguf::Value<'s>> { method!(q::Metadata, get(a, b)) }
fn _255(a: &q::Model) -> Result<(), q::Error> { method!(q::Model, check_is_decoder(a)) }
fn _256(a: &q::Model) -> bool { method!(q::Model, forgets_positions(a)) }
fn _257(a: &q::Model) -> qc::Level { method!(q::Model, level(a)) }
fn _258(a: &q::Model) -> u64 { method!(q::Model, read_weights(a)) }
fn _259(a: &q::Model) -> u64 { method!(q::Model, weight_bytes(a)) }
fn _260(a: &q::Model) -> usize { method!(q::Model, default_context_size(a)) }
fn _261(a: &q::Model) -> usize { method!(q::Model, layers(a)) }
fn _262(a: &q::Model) -> usize { method!(q::Model, trained_context(a)) }
fn _263(a: &q::Model) -> usize { method!(q::Model, vocab_size(a)) }
fn _264(a: &q::Model) -> usize { method!(q::Model, width(a)) }
fn _265(a: &q::Model, b: &q::Chat, c: usize, d: &q::GenerateOptions) -> Result<q::Prompt, q::Error> { method!(q::Model, chat_prompt(a, b, c, d)) }
fn _266(a: &q::Model, b: &q::ContextOptions) -> Result<q::Context, q::Error> { method!(q::Model, context(a, b)) }
fn _267(a: &q::Model, b: &q::ContextOptions) -> Result<q::Sequence, q::Error> { method!(q::Model, sequence(a, b)) }
fn _268(a: &q::Model, b: &q::ContextOptions) -> Result<q::Workspace, q::Error> { method!(q::Model, workspace(a, b)) }
fn _269(a: &q::Model, b: &q::ContextOptions) -> Result<u64, q::Error> { method!(q::Model, cache_bytes(a, b)) }
fn _270(a: &q::Model, b: &q::EmbedOptions) -> Result<q::Embedder, q::Error> { method!(q::Model, embedder(a, b)) }
fn _271(a: &q::Model, b: &str) -> Option<String> { method!(q::Model, kernel(a, b)) }
fn _272(a: &q::Model, b: &str, c: usize) -> Result<q::Prompt, q::Error> { method!(q::Model, text_prompt(a, b, c)) }
fn _273(a: &q::Model, b: qc::CacheType, c: usize) -> u64 { method!(q::Model, cache_bytes_read_as(a, b, c)) }
fn _274(a: &q::Model, b: usize) -> u64 { method!(q::Model, cache_bytes_read(a, b)) }
fn _275(a: impl AsRef<std::path::Path>) -> Result<q::Model, q::Error> { <q::Model>::open(a) }
fn _276(a: q::Model) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug { a }
fn _277(a: q::Model, b: q::ChatTemplate) -> q::Model { method!(q::Model, with_chat_template(a, b)) }
fn _278(a: q::Model, b: q::Tokenizer) -> q::Model { method!(q::Model, with_tokenizer(a, b)) }
fn _279(a: q::ModelFile, b: &q::LoadOptions) -> Result<q::Model, q::Error> { <q::Model>::load(a, b) }
fn _280(a: q::ModelFile, b: &q::LoadOptions, c: &q::Pool) -> Result<q::Model, q::Error> { <q::Model>::load_on(a, b, c) }
fn _281<'s>(a: &'s q::Model) -> &'s q::ModelFile { method!(q::Model, file(a)) }
fn _282<'s>(a: &'s q::Model) -> &'s q::Pool { method!(q::Model, pool(a)) }
fn _283<'s>(a: &'s q::Model) -> &'s str { method!(q::Model, architecture(a)) }
fn _284<'s>(a: &'s q::Model) -> Result<&'s q::ChatTemplate, q::Error> { method!(q::Model, chat_template(a)) }
fn _285<'s>(a: &'s q::Model) -> Result<&'s q::Tokenizer, q::Error> { method!(q::Model, tokenizer(a)) }
fn _286(a: &'static [u8]) -> Result<q::ModelFile, q::FileError> { <q::ModelFile>::from_static(a) }
fn _287(a: &std::fs::File, b: u64, c: u64) -> Result<q::ModelFile, q::FileError> { <q::ModelFile>::from_file(a, b, c) }
fn _288(a: Vec<u8>) -> Result<q::ModelFile, q::FileError> { <q::ModelFile>::from_bytes(a) }
fn _289(a: impl AsRef<std::path::Path>) -> Result<q::ModelFile, q::FileError> { <q::ModelFile>::open(a) }
fn _290(a: q::ModelFile) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _291<'s>(a: &'s q::ModelFile) -> &'s [q::Tensor] { method!(q::ModelFile, tensors(a)) }
fn _292<'s>(a: &'s q::ModelFile) -> &'s [std::path::PathBuf] { method!(q::ModelFile, paths(a)) }
fn _293<'s>(a: &'s q::ModelFile) -> impl Iterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::ModelFile, metadata(a)) }
fn _294<'s>(a: &'s q::ModelFile) -> impl Iterator<Item = (&'s str, u32)> { method!(q::ModelFile, unknown_tensors(a)) }
fn _295<'s>(a: &'s q::ModelFile) -> impl Send + Iterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::ModelFile, metadata(a)) }
fn _296<'s>(a: &'s q::ModelFile) -> impl Send + Iterator<Item = (&'s str, u32)> { method!(q::ModelFile, unknown_tensors(a)) }
fn _297<'s>(a: &'s q::ModelFile) -> impl Sync + Iterator<Item = (&'s str, qc::gguf::Value<'s>)> { method!(q::ModelFile, metadata(a)) }
fn _298<'s>(a: &'s q::ModelFile) -> impl Sync + Iterator<Item = (&'s str, u32)> { method!(q::ModelFile, unknown_tensors(a)) }
fn _299<'s>(a: &'s q::ModelFile, b: &str) -> Option<&'s q::Tensor> { method!(q::ModelFile, tensor(a, b)) }
fn _300<'s>(a: &'s q::ModelFile, b: &str) -> Option<qc::gguf::Value<'s>> { method!(q::ModelFile, get(a, b)) }
fn _301(a: q::OwnedValue) -> impl Clone + Eq + From<String> + From<Vec<String>> + From<Vec<bool>> + From<Vec<f32>> + From<Vec<f64>> + From<Vec<i16>> + From<Vec<i32>> + From<Vec<i64>> + From<Vec<i8>> + From<Vec<u16>> + From<Vec<u32>> + From<Vec<u64>> + From<Vec<u8>> + From<bool> + From<f32> + From<f64> + From<i16> + From<i32> + From<i64> + From<i8> + From<u16> + From<u32> + From<u64> + From<u8> + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _302<'i, const N: usize>(a: q::OwnedValue) -> impl From<[&'i str; N]> { a }
fn _303<'i>(a: q::OwnedValue) -> impl From<&'i [&'i str]> + From<&'i [String]> + From<&'i [bool]> + From<&'i [f32]> + From<&'i [f64]> + From<&'i [i16]> + From<&'i [i32]> + From<&'i [i64]> + From<&'i [i8]> + From<&'i [u16]> + From<&'i [u32]> + From<&'i [u64]> + From<&'i [u8]> + From<&'i str> + From<Vec<&'i str>> + From<qc::gguf::Value<'i>> { a }
fn _304<'s>(a: &'s q::OwnedValue) -> qc::gguf::Value<'s> { method!(q::OwnedValue, as_value(a)) }
fn _305<const N: usize>(a: q::OwnedValue) -> impl From<[String; N]> + From<[bool; N]> + From<[f32; N]> + From<[f64; N]> + From<[i16; N]> + From<[i32; N]> + From<[i64; N]> + From<[i8; N]> + From<[u16; N]> + From<[u32; N]> + From<[u64; N]> + From<[u8; N]> { a }
fn _306(a: &q::Pool) -> usize { method!(q::Pool, threads(a)) }
fn _307(a: &q::PoolOptions) -> q::Pool { <q::Pool>::new(a) }
fn _308(a: q::Pool) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug { a }
fn _309(a: usize) -> (q::Pool, Vec<q::Helper>) { <q::Pool>::lent(a) }
fn _310<'s>(a: &'s q::Pool) -> &'s q::ThreadChoice { method!(q::Pool, thread_choice(a)) }
fn _311<S: Send, A: qc::work::Phase, B: qc::work::Phase>(a: &q::Pool, b: u64, c: &mut [S], d: A, e: impl Fn(&mut S, std::ops::Range<usize>, <A as qc::work::Phase>::Piece<'_>) + Sync, f: B, g: impl Fn(&mut S, <A as qc::work::Phase>::Whole<'_>, std::ops::Range<usize>, <B as qc::work::Phase>::Piece<'_>) + Sync) { method!(q::Pool, fused::<S, A, B>(a, b, c, d, e, f, g)) }
fn _312<S: Send, P: qc::work::Phase>(a: &q::Pool, b: u64, c: &mut [S], d: P, e: impl Fn(&mut S, std::ops::Range<usize>, <P as qc::work::Phase>::Piece<'_>) + Sync) { method!(q::Pool, run::<S, P>(a, b, c, d, e)) }
fn _313() -> Result<q::PoolOptions, q::PoolOptionsError> { <q::PoolOptions>::from_env() }
fn _314(a: &q::PoolOptions) -> q::ThreadChoice { method!(q::PoolOptions, choose_threads(a)) }
fn _315(a: q::PoolOptions) -> impl Clone + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _316(a: q::PoolOptions, b: bool) -> q::PoolOptions { method!(q::PoolOptions, oversubscribe(a, b)) }
fn _317(a: q::PoolOptions, b: std::time::Duration) -> q::PoolOptions { method!(q::PoolOptions, spin(a, b)) }
fn _318(a: q::PoolOptions, b: u64) -> q::PoolOptions { method!(q::PoolOptions, work_per_thread(a, b)) }
fn _319(a: q::PoolOptions, b: usize) -> q::PoolOptions { method!(q::PoolOptions, threads(a, b)) }
fn _320(a: q::PoolOptionsError) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _321(a: q::Pooling) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _322() -> [q::Pooling; 3] { [q::Pooling::Mean, q::Pooling::First, q::Pooling::Last] }
fn _323(a: &q::Prompt, b: usize, c: &q::GenerateOptions) -> Result<q::Reply, q::Error> { method!(q::Prompt, reply(a, b, c)) }
fn _324(a: Vec<u32>) -> q::Prompt { <q::Prompt>::from_tokens(a) }
fn _325(a: q::Prompt) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _326<'s>(a: &'s q::Prompt) -> &'s [u32] { method!(q::Prompt, tokens(a)) }
fn _327<'s>(a: &'s q::Prompt) -> &'s [usize] { method!(q::Prompt, branch_points(a)) }
fn _328(a: q::QuantizeError) -> impl From<q::FileError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _329(a: Box<q::Error>) -> q::QuantizeError { q::QuantizeError::Calibration(a) }
fn _330(a: q::FileError) -> q::QuantizeError { q::QuantizeError::File(a) }
fn _331() -> [q::QuantizeError; 3] { [q::QuantizeError::NoWeights, q::QuantizeError::EmptyCalibration, q::QuantizeError::Cancelled] }
fn _332(a: String, b: usize, c: f32) -> q::QuantizeError { q::QuantizeError::NotFinite { tensor: a, row: b, value: c } }
fn _333(a: String, b: usize, c: f32, d: qc::TensorType) -> q::QuantizeError { q::QuantizeError::TooLarge { tensor: a, row: b, value: c, ty: d } }
const fn _334() -> [&'static [q::Recipe]; 1] { [<q::Recipe>::ALL] }
const fn _335(a: q::Recipe) -> &'static str { method!(q::Recipe, name(a)) }
const fn _336(a: q::Recipe) -> bool { method!(q::Recipe, is_calibrated(a)) }
fn _337(a: q::Recipe) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::panic::RefUnwindSafe + std::panic::UnwindSafe + std::str::FromStr<Err = q::UnknownRecipe> { a }
fn _338() -> [q::Recipe; 13] { [q::Recipe::F32, q::Recipe::F16, q::Recipe::BF16, q::Recipe::Q8_0, q::Recipe::Q4_0, q::Recipe::Q5_0, q::Recipe::Q4_K_M, q::Recipe::Q5_K_M, q::Recipe::Q6_K, q::Recipe::CQ4, q::Recipe::CQ3, q::Recipe::CQ2, q::Recipe::CQ1] }
fn _339(a: &mut q::Reply, b: &q::Tokenizer) -> Option<q::Event> { method!(q::Reply, next_event(a, b)) }
fn _340(a: q::Reply) -> impl Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _341<'s>(a: &'s mut q::Reply) -> &'s mut q::Decoder { method!(q::Reply, decoder_mut(a)) }
fn _342<'s>(a: &'s q::Reply) -> &'s q::Decoder { method!(q::Reply, decoder(a)) }
fn _343(a: q::Residency) -> impl Clone + Copy + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _344() -> [q::Residency; 2] { [q::Residency::Mapped, q::Residency::Heap] }
fn _345(a: q::Role) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _346() -> [q::Role; 4] { [q::Role::System, q::Role::User, q::Role::Assistant, q::Role::Tool] }
fn _347(a: &mut q::Sampler, b: &[f32], c: &[u32]) -> Result<u32, q::TokenError> { method!(q::Sampler, sample(a, b, c)) }
fn _348(a: &mut q::Sampler, b: &[u32]) { method!(q::Sampler, suppress(a, b)) }
fn _349(a: &q::Sampling) -> Result<q::Sampler, q::TokenError> { <q::Sampler>::new(a) }
fn _350(a: q::Sampler) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _351() -> q::Sampling { <q::Sampling>::greedy() }
fn _352(a: &mut q::Sampling) -> (*mut f32, *mut f32, *mut Vec<(u32, f32)>, *mut f32, *mut usize, *mut f32, *mut usize, *mut f32, *mut f32, *mut Option<u64>) { (&raw mut a.presence_penalty, &raw mut a.frequency_penalty, &raw mut a.logit_bias, &raw mut a.repeat_penalty, &raw mut a.repeat_window, &raw mut a.temperature, &raw mut a.top_k, &raw mut a.top_p, &raw mut a.min_p, &raw mut a.seed) }
fn _353(a: &q::ModelFile) -> Result<q::Sampling, q::TokenError> { <q::Sampling>::from_file(a) }
fn _354(a: q::Sampling) -> impl Clone + Default + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _355(a: q::Sampling, b: Vec<(u32, f32)>) -> q::Sampling { method!(q::Sampling, logit_bias(a, b)) }
fn _356(a: q::Sampling, b: f32) -> q::Sampling { method!(q::Sampling, frequency_penalty(a, b)) }
fn _357(a: q::Sampling, b: f32) -> q::Sampling { method!(q::Sampling, min_p(a, b)) }
fn _358(a: q::Sampling, b: f32) -> q::Sampling { method!(q::Sampling, presence_penalty(a, b)) }
fn _359(a: q::Sampling, b: f32) -> q::Sampling { method!(q::Sampling, repeat_penalty(a, b)) }
fn _360(a: q::Sampling, b: f32) -> q::Sampling { method!(q::Sampling, temperature(a, b)) }
fn _361(a: q::Sampling, b: f32) -> q::Sampling { method!(q::Sampling, top_p(a, b)) }
fn _362(a: q::Sampling, b: u64) -> q::Sampling { method!(q::Sampling, seed(a, b)) }
fn _363(a: q::Sampling, b: usize) -> q::Sampling { method!(q::Sampling, repeat_window(a, b)) }
fn _364(a: q::Sampling, b: usize) -> q::Sampling { method!(q::Sampling, top_k(a, b)) }
fn _365(a: &mut q::Sequence) { method!(q::Sequence, withdraw(a)) }
fn _366(a: &mut q::Sequence, b: &[u32]) -> Result<(), q::Error> { method!(q::Sequence, push(a, b)) }
fn _367(a: &mut q::Sequence, b: &[u32]) -> Result<(), q::Error> { method!(q::Sequence, push_each(a, b)) }
fn _368(a: &mut q::Sequence, b: &[u32]) -> Result<(), q::Error> { method!(q::Sequence, set_prompt(a, b)) }
fn _369(a: &mut q::Sequence, b: &[u32], c: usize) -> Result<(), q::Error> { method!(q::Sequence, set_tokens(a, b, c)) }
fn _370(a: &mut q::Sequence, b: &[u8]) -> Result<String, q::Error> { method!(q::Sequence, load(a, b)) }
fn _371(a: &mut q::Sequence, b: usize) { method!(q::Sequence, rewind(a, b)) }
fn _372(a: &q::Sequence) -> Result<q::Sequence, q::Error> { method!(q::Sequence, fork(a)) }
fn _373(a: &q::Sequence) -> bool { method!(q::Sequence, is_waiting(a)) }
fn _374(a: &q::Sequence) -> qc::CacheType { method!(q::Sequence, cache_type(a)) }
fn _375(a: &q::Sequence) -> u64 { method!(q::Sequence, bytes_used(a)) }
fn _376(a: &q::Sequence) -> u64 { method!(q::Sequence, evaluated(a)) }
fn _377(a: &q::Sequence) -> usize { method!(q::Sequence, batch(a)) }
fn _378(a: &q::Sequence) -> usize { method!(q::Sequence, cached(a)) }
fn _379(a: &q::Sequence) -> usize { method!(q::Sequence, capacity(a)) }
fn _380(a: &q::Sequence, b: &[u32]) -> usize { method!(q::Sequence, reusable(a, b)) }
fn _381(a: &q::Sequence, b: usize) -> Result<q::Sequence, q::Error> { method!(q::Sequence, fork_at(a, b)) }
fn _382(a: q::Sequence) -> impl AsMut<q::Sequence> + Send + Sync + Unpin + std::fmt::Debug { a }
fn _383<'s>(a: &'s q::Sequence) -> &'s [u32] { method!(q::Sequence, tokens(a)) }
fn _384<E>(a: &q::Sequence, b: &str, c: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> { method!(q::Sequence, save::<E>(a, b, c)) }
fn _385(a: &mut q::Speculator) { method!(q::Speculator, end_step(a)) }
fn _386(a: impl q::Drafter + Send + Sync + 'static) -> q::Speculator { <q::Speculator>::new(a) }
fn _387(a: impl q::Drafter + Send + Sync + 'static, b: impl Fn() -> std::time::Duration + Send + Sync + 'static) -> q::Speculator { <q::Speculator>::with_clock(a, b) }
fn _388(a: q::Speculator) -> impl Send + Sync + Unpin + std::fmt::Debug { a }
fn _389(a: q::StateError) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _390(a: &'static str) -> q::StateError { q::StateError::Damaged { reason: a } }
fn _391() -> [q::StateError; 1] { [q::StateError::NotState] }
fn _392(a: u64, b: u64) -> q::StateError { q::StateError::Truncated { needed: a, present: b } }
fn _393(a: u32) -> q::StateError { q::StateError::Version { version: a } }
fn _394(a: qc::CacheType, b: qc::CacheType) -> q::StateError { q::StateError::WrongCacheType { saved: a, wanted: b } }
fn _395(a: usize, b: bool) -> q::StateError { q::StateError::WrongContextSize { limit: a, was_longer: b } }
fn _396(a: String) -> q::StateError { q::StateError::WrongModel { name: a } }
fn _397(a: q::StopReason) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _398(a: u32) -> q::StopReason { q::StopReason::EndToken(a) }
fn _399() -> [q::StopReason; 4] { [q::StopReason::Length, q::StopReason::ContextFull, q::StopReason::Cancelled, q::StopReason::ToolCall] }
fn _400(a: usize) -> q::StopReason { q::StopReason::StopString(a) }
fn _401(a: &q::Tensor) -> Result<Vec<f32>, q::FileError> { method!(q::Tensor, decode(a)) }
fn _402(a: &q::Tensor) -> [usize; 2] { method!(q::Tensor, shape(a)) }
fn _403(a: &q::Tensor) -> qc::TensorType { method!(q::Tensor, ty(a)) }
fn _404(a: &q::Tensor) -> usize { method!(q::Tensor, columns(a)) }
fn _405(a: &q::Tensor) -> usize { method!(q::Tensor, rows(a)) }
fn _406(a: &q::Tensor, b: std::ops::Range<usize>, c: &mut [f32]) -> Result<(), q::FileError> { method!(q::Tensor, decode_rows(a, b, c)) }
fn _407(a: q::Tensor) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _408<'s>(a: &'s q::Tensor) -> &'s [u8] { method!(q::Tensor, data(a)) }
fn _409<'s>(a: &'s q::Tensor) -> &'s [usize] { method!(q::Tensor, dims(a)) }
fn _410<'s>(a: &'s q::Tensor) -> &'s str { method!(q::Tensor, name(a)) }
fn _411<'s>(a: &'s q::Tensor) -> Option<&'s q::CqTensor> { method!(q::Tensor, cq(a)) }
fn _412(a: q::TensorType) -> qc::TensorType { a }
fn _413(a: q::TextError) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _414(a: usize) -> q::TextError { q::TextError::Binary { offset: a } }
fn _415(a: &'static str, b: usize, c: usize) -> q::TextError { q::TextError::Malformed { encoding: a, offset: b, line: c } }
fn _416(a: usize) -> q::TextError { q::TextError::Utf16 { offset: a } }
fn _417() -> [q::TextError; 1] { [q::TextError::Utf32] }
fn _418(a: usize, b: usize) -> q::TextError { q::TextError::Utf8 { offset: a, line: b } }
fn _419(a: &q::ThreadChoice) -> usize { method!(q::ThreadChoice, threads(a)) }
fn _420(a: q::ThreadChoice) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _421<'s>(a: &'s q::ThreadChoice) -> &'s str { method!(q::ThreadChoice, reason(a)) }
fn _422(a: &mut q::TokenCounts) -> (*mut usize, *mut usize, *mut usize, *mut usize, *mut usize) { (&raw mut a.prompt, &raw mut a.reused, &raw mut a.generated, &raw mut a.drafted, &raw mut a.accepted) }
fn _423(a: q::TokenCounts) -> impl Clone + Copy + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _424(a: q::TokenError) -> impl From<q::FileError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
fn _425(a: u32, b: usize) -> q::TokenError { q::TokenError::BiasOutsideVocabulary { token: a, vocab_size: b } }
fn _426(a: q::FileError) -> q::TokenError { q::TokenError::File(a) }
fn _427(a: String) -> q::TokenError { q::TokenError::InvalidChat { reason: a } }
fn _428(a: String) -> q::TokenError { q::TokenError::InvalidConstraint { reason: a } }
fn _429(a: u32, b: f32) -> q::TokenError { q::TokenError::InvalidHookLogit { token: a, value: b } }
fn _430(a: &'static str, b: f32, c: &'static str) -> q::TokenError { q::TokenError::InvalidSampling { option: a, value: b, allowed: c } }
fn _431(a: String) -> q::TokenError { q::TokenError::InvalidTemplate { reason: a } }
fn _432(a: String) -> q::TokenError { q::TokenError::InvalidTool { reason: a } }
fn _433() -> [q::TokenError; 4] { [q::TokenError::NoPreTokenizer, q::TokenError::NoTemplate, q::TokenError::AllMasked, q::TokenError::NoLogits] }
fn _434(a: u32, b: f32) -> q::TokenError { q::TokenError::NonFiniteLogit { token: a, value: b } }
fn _435(a: u32, b: [Option<String>; 2], c: [usize; 2], d: usize) -> q::TokenError { q::TokenError::OtherVocabulary { token: a, spellings: b, sizes: c, differences: d } }
fn _436(a: String) -> q::TokenError { q::TokenError::TemplateFailed { reason: a } }
fn _437(a: String, b: Vec<&'static str>) -> q::TokenError { q::TokenError::UnknownPreTokenizer { name: a, supported: b } }
fn _438(a: String) -> q::TokenError { q::TokenError::UnknownTokenizer { name: a } }
fn _439(a: &'static str) -> q::TokenError { q::TokenError::UnsupportedKey { key: a } }
fn _440(a: &q::ModelFile) -> Result<q::Tokenizer, q::TokenError> { <q::Tokenizer>::from_file(a) }
fn _441(a: &q::ModelFile, b: &str) -> Result<q::Tokenizer, q::TokenError> { <q::Tokenizer>::from_file_with_pre_tokenizer(a, b) }
fn _442(a: &q::Tokenizer) -> Option<u32> { method!(q::Tokenizer, bos(a)) }
fn _443(a: &q::Tokenizer) -> Option<u32> { method!(q::Tokenizer, eos(a)) }
fn _444(a: &q::Tokenizer) -> Option<u32> { method!(q::Tokenizer, wanted_bos(a)) }
fn _445(a: &q::Tokenizer) -> usize { method!(q::Tokenizer, vocab_size(a)) }
fn _446(a: &q::Tokenizer, b: &[u32]) -> String { method!(q::Tokenizer, decode(a, b)) }
fn _447(a: &q::Tokenizer, b: &str) -> Option<u32> { method!(q::Tokenizer, control_token(a, b)) }
fn _448(a: &q::Tokenizer, b: &str) -> Vec<u32> { method!(q::Tokenizer, encode(a, b)) }
fn _449(a: &q::Tokenizer, b: &str) -> Vec<u32> { method!(q::Tokenizer, encode_with_controls(a, b)) }
fn _450(a: &q::Tokenizer, b: u32) -> bool { method!(q::Tokenizer, is_control(a, b)) }
fn _451(a: &q::Tokenizer, b: u32) -> bool { method!(q::Tokenizer, is_end(a, b)) }
fn _452(a: q::Tokenizer) -> impl Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _453<'s>(a: &'s q::Tokenizer) -> &'s [u32] { method!(q::Tokenizer, end_tokens(a)) }
fn _454<'s>(a: &'s q::Tokenizer) -> &'s [u32] { method!(q::Tokenizer, suppressed_tokens(a)) }
fn _455<'s>(a: &'s q::Tokenizer, b: u32) -> &'s [u8] { method!(q::Tokenizer, token_bytes(a, b)) }
fn _456(a: ::serde_json::Value) -> Result<q::Tool, q::TokenError> { <q::Tool>::new(a) }
fn _457(a: q::Tool) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _458<'s>(a: &'s q::Tool) -> &'s ::serde_json::Value { method!(q::Tool, definition(a)) }
fn _459<'s>(a: &'s q::Tool) -> &'s str { method!(q::Tool, name(a)) }
fn _460(a: &mut q::ToolCall) -> (*mut String, *mut String, *mut ::serde_json::Map<String, ::serde_json::Value>) { (&raw mut a.id, &raw mut a.name, &raw mut a.arguments) }
fn _461(a: impl Into<String>, b: impl Into<String>, c: ::serde_json::Map<String, ::serde_json::Value>) -> q::ToolCall { <q::ToolCall>::new(a, b, c) }
fn _462(a: q::ToolCall) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _463(a: q::ToolChoice) -> impl Clone + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _464() -> [q::ToolChoice; 3] { [q::ToolChoice::Auto, q::ToolChoice::None, q::ToolChoice::Required] }
fn _465(a: String) -> q::ToolChoice { q::ToolChoice::Named(a) }
fn _466(a: q::UnknownRecipe) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _467(a: &mut q::Workspace, b: &mut q::Sequence, c: impl FnMut(&[f32]) -> Result<(), q::Error>) -> Result<(), q::Error> { method!(q::Workspace, evaluate(a, b, c)) }
fn _468(a: &mut q::Workspace, b: bool) { method!(q::Workspace, set_profiling(a, b)) }
fn _469(a: &q::Workspace) -> impl Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Workspace, profile(a)) }
fn _470(a: &q::Workspace) -> impl Send + Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Workspace, profile(a)) }
fn _471(a: &q::Workspace) -> impl Sync + Iterator<Item = (&'static str, std::time::Duration)> + use<> { method!(q::Workspace, profile(a)) }
fn _472(a: &q::Workspace) -> usize { method!(q::Workspace, batch(a)) }
fn _473(a: q::Workspace) -> impl Send + Sync + Unpin + std::fmt::Debug { a }
fn _474<S: AsMut<q::Sequence>>(a: &mut q::Workspace, b: &mut [S], c: impl FnMut(usize, Result<&[f32], q::Error>)) -> usize { method!(q::Workspace, step::<S>(a, b, c)) }
fn _475() -> impl Iterator<Item = qc::Level> { q::available_levels() }
fn _476() -> impl Send + Iterator<Item = qc::Level> { q::available_levels() }
fn _477() -> impl Sync + Iterator<Item = qc::Level> { q::available_levels() }
fn _478(a: &[u8]) -> Result<String, q::TextError> { q::decode_text(a) }
const _: &str = q::gguf::ALIGNMENT_KEY;
fn _480<'a>(a: q::gguf::Array<'a>) -> qc::gguf::Array<'a> { a }
const _: usize = q::gguf::DEFAULT_ALIGNMENT;
fn _482(a: q::gguf::Dims) -> qc::gguf::Dims { a }
fn _483<'a>(a: q::gguf::Entry<'a>) -> qc::gguf::Entry<'a> { a }
fn _484(a: q::gguf::Error) -> qc::gguf::Error { a }
fn _485(a: q::gguf::ErrorKind) -> qc::gguf::ErrorKind { a }
fn _486<'a>(a: q::gguf::Gguf<'a>) -> qc::gguf::Gguf<'a> { a }
fn _487<'a>(a: q::gguf::Items<'a>) -> qc::gguf::Items<'a> { a }
const _: [u8; 4] = q::gguf::MAGIC;
fn _489<'a>(a: q::gguf::Tensor<'a>) -> qc::gguf::Tensor<'a> { a }
fn _490<'a>(a: q::gguf::Value<'a>) -> qc::gguf::Value<'a> { a }
fn _491(a: q::gguf::ValueType) -> qc::gguf::ValueType { a }
const _: usize = q::gguf::limits::ALIGNMENT;
const _: usize = q::gguf::limits::ARRAY_ITEMS;
const _: usize = q::gguf::limits::DIMS;
const _: usize = q::gguf::limits::KEYS;
const _: usize = q::gguf::limits::NAME_BYTES;
const _: usize = q::gguf::limits::NESTING;
const _: usize = q::gguf::limits::STRING_BYTES;
const _: usize = q::gguf::limits::TENSORS;
fn _500(a: &str) -> impl Send + std::fmt::Display { q::printable(a) }
fn _501(a: &str) -> impl Sync + std::fmt::Display { q::printable(a) }
fn _502(a: &str) -> impl std::fmt::Display { q::printable(a) }
fn _503(a: impl AsRef<std::path::Path>, b: impl AsRef<std::path::Path>, c: q::Recipe, d: &q::ImportOptions<'_>) -> Result<(), q::ImportError> { q::quantize(a, b, c, d) }
fn _504(a: impl AsRef<std::path::Path>) -> Result<String, q::FileError> { q::read_text(a) }
fn _505(a: impl AsRef<std::path::Path>, b: &q::ImportOptions<'_>) -> Result<std::path::PathBuf, q::ImportError> { q::resolve_model(a, b) }
fn _506(a: q::work::Claim) -> qc::work::Claim { a }
fn _507(a: q::work::Cursor) -> qc::work::Cursor { a }
fn _508<P>(a: q::work::Grained<P>) -> qc::work::Grained<P> { a }
fn _509<'a, T>(a: q::work::Grid<'a, T>) -> qc::work::Grid<'a, T> { a }
fn _510<This: q::work::Phase>(a: &This) -> usize { method!(This, grain(a)) }
fn _511<This: q::work::Phase>(a: &This) -> usize { method!(This, tickets(a)) }
fn _512<This: q::work::Phase>(a: &This) -> usize { method!(This, units(a)) }
fn _513<This: q::work::Phase>(a: This) -> impl Sync { a }
fn _514<This: q::work::Phase>(a: This, b: usize) -> qc::work::Grained<This> where This: Sized { method!(This, with_grain(a, b)) }
unsafe fn _515<'p, This: q::work::Phase>(a: &This) -> <This as qc::work::Phase>::Whole<'p> { method!(This, whole(a)) }
unsafe fn _516<This: q::work::Phase>(a: &This, b: std::ops::Range<usize>, c: impl FnMut(std::ops::Range<usize>, <This as qc::work::Phase>::Piece<'_>)) { method!(This, visit(a, b, c)) }
fn _517(a: q::work::Progress) -> qc::work::Progress { a }
fn _518<'a, T>(a: q::work::Split<'a, T>) -> qc::work::Split<'a, T> { a }
fn _519(a: q::work::Units) -> qc::work::Units { a }
fn _520<'a, 'long: 'a>(a: qc::Activations<'long>) -> qc::Activations<'a> { a }
fn _521<'a>(a: &qc::Activations<'a>) -> usize { method!(qc::Activations<'a>, tokens(a)) }
fn _522<'a>(a: qc::Activations<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _523<'a>(a: qc::Cpu, b: qc::Rounding, c: &[f32], d: usize, e: &'a mut [u8]) -> Result<qc::Activations<'a>, qc::Error> { <qc::Activations<'a>>::round(a, b, c, d, e) }
fn _524<'a>(a: qc::Rounding, b: &'a [u8], c: usize, d: usize) -> Result<qc::Activations<'a>, qc::Error> { <qc::Activations<'a>>::from_spans(a, b, c, d) }
fn _525<'a, 'long: 'a>(a: qc::AnyMatrix<'long>) -> qc::AnyMatrix<'a> { a }
fn _526<'a>(a: qc::AnyMatrix<'a>) -> impl Clone + Copy + From<qc::Matrix<'a>> + From<qc::cq::Matrix<'a>> + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _527<'i>(a: &qc::AnyMatrix<'i>) -> impl Send + std::fmt::Display + use<> { method!(qc::AnyMatrix<'i>, kernel(a)) }
fn _528<'i>(a: &qc::AnyMatrix<'i>) -> impl Sync + std::fmt::Display + use<> { method!(qc::AnyMatrix<'i>, kernel(a)) }
fn _529<'i>(a: &qc::AnyMatrix<'i>) -> impl std::fmt::Display + use<> { method!(qc::AnyMatrix<'i>, kernel(a)) }
fn _530<'i>(a: &qc::AnyMatrix<'i>) -> qc::Rounding { method!(qc::AnyMatrix<'i>, rounding(a)) }
fn _531<'i>(a: &qc::AnyMatrix<'i>, b: &[f32], c: usize, d: &mut [u8]) -> Result<(), qc::Error> { method!(qc::AnyMatrix<'i>, round_span(a, b, c, d)) }
fn _532<'i>(a: &qc::AnyMatrix<'i>, b: std::ops::Range<usize>, c: &mut [u8]) -> Result<(), qc::Error> { method!(qc::AnyMatrix<'i>, prepack(a, b, c)) }
fn _533<'i>(a: &qc::AnyMatrix<'i>, b: std::ops::Range<usize>, c: &qc::Activations<'_>, d: &mut [f32]) -> Result<(), qc::Error> { method!(qc::AnyMatrix<'i>, multiply(a, b, c, d)) }
fn _534<'i>(a: &qc::AnyMatrix<'i>, b: usize) -> usize { method!(qc::AnyMatrix<'i>, prepacked_bytes(a, b)) }
fn _535<'i>(a: &qc::AnyMatrix<'i>, b: usize, c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::AnyMatrix<'i>, decode_row(a, b, c)) }
fn _536<'a>(a: qc::Matrix<'a>) -> qc::AnyMatrix<'a> { qc::AnyMatrix::Blocks(a) }
fn _537<'a>(a: qc::cq::Matrix<'a>) -> qc::AnyMatrix<'a> { qc::AnyMatrix::Cq(a) }
const fn _538(a: qc::Attention) -> usize { method!(qc::Attention, piece_bytes(a)) }
const fn _539(a: qc::Attention) -> usize { method!(qc::Attention, state_len(a)) }
const fn _540(a: qc::Attention, b: qc::CacheType) -> qc::Attention { method!(qc::Attention, with_cache_type(a, b)) }
const fn _541(a: qc::Cpu, b: usize) -> Result<qc::Attention, qc::Error> { <qc::Attention>::new(a, b) }
fn _542(a: qc::Attention) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _543(a: qc::Attention, b: &[f32], c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Attention, finish(a, b, c)) }
fn _544(a: qc::Attention, b: &[u8], c: &[u8], d: &[f32], e: &dyn Fn(usize) -> std::ops::Range<usize>, f: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Attention, attend(a, b, c, d, e, f)) }
fn _545(a: qc::Attention, b: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Attention, start(a, b)) }
fn _546(a: qc::Attention, b: &mut [f32], c: &[f32]) -> Result<(), qc::Error> { method!(qc::Attention, merge(a, b, c)) }
fn _547(a: qc::Attention, b: &mut [f32], c: f32) { method!(qc::Attention, prepare(a, b, c)) }
fn _548(a: qc::Attention, b: &mut [u8], c: usize, d: &[f32], e: &[f32]) -> Result<(), qc::Error> { method!(qc::Attention, store(a, b, c, d, e)) }
const fn _549() -> [&'static [qc::CacheType]; 1] { [<qc::CacheType>::ALL] }
const fn _550(a: qc::CacheType) -> &'static str { method!(qc::CacheType, name(a)) }
fn _551(a: &str) -> Option<qc::CacheType> { <qc::CacheType>::from_name(a) }
fn _552(a: qc::CacheType) -> impl Clone + Copy + Default + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _553() -> [qc::CacheType; 2] { [qc::CacheType::F16, qc::CacheType::Q8] }
const fn _554() -> [qc::Cpu; 1] { [<qc::Cpu>::SCALAR] }
fn _555() -> qc::Cpu { <qc::Cpu>::best() }
fn _556(a: qc::Cpu) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _557(a: qc::Cpu) -> qc::Level { method!(qc::Cpu, level(a)) }
fn _558(a: qc::Level) -> Option<qc::Cpu> { <qc::Cpu>::new(a) }
unsafe fn _559() -> Option<qc::Cpu> { <qc::Cpu>::assume_sme2() }
unsafe fn _560(a: qc::Level) -> Option<qc::Cpu> { <qc::Cpu>::assume(a) }
fn _561(a: qc::Error) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _562(a: &'static str) -> qc::Error { qc::Error::Invalid(a) }
fn _563(a: &'static str, b: usize, c: usize) -> qc::Error { qc::Error::Length { what: a, expected: b, actual: c } }
fn _564(a: usize, b: usize) -> qc::Error { qc::Error::PartialBlock { columns: a, block: b } }
fn _565(a: qc::TensorType) -> qc::Error { qc::Error::Unsupported(a) }
const fn _566() -> [&'static [qc::Format]; 1] { [<qc::Format>::ALL] }
const fn _567() -> [qc::Format; 28] { [<qc::Format>::F32, <qc::Format>::F16, <qc::Format>::BF16, <qc::Format>::Q4_0, <qc::Format>::Q4_1, <qc::Format>::Q5_0, <qc::Format>::Q5_1, <qc::Format>::Q8_0, <qc::Format>::Q2_K, <qc::Format>::Q3_K, <qc::Format>::Q4_K, <qc::Format>::Q5_K, <qc::Format>::Q6_K, <qc::Format>::IQ4_NL, <qc::Format>::IQ4_XS, <qc::Format>::MXFP4, <qc::Format>::NVFP4, <qc::Format>::TQ1_0, <qc::Format>::TQ2_0, <qc::Format>::Q1_0, <qc::Format>::Q2_0, <qc::Format>::IQ1_S, <qc::Format>::IQ1_M, <qc::Format>::IQ2_XXS, <qc::Format>::IQ2_XS, <qc::Format>::IQ2_S, <qc::Format>::IQ3_XXS, <qc::Format>::IQ3_S] }
fn _568(a: qc::Format) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _569(a: qc::Format) -> qc::TensorType { method!(qc::Format, ty(a)) }
fn _570(a: qc::Format, b: &[u8], c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Format, decode(a, b, c)) }
fn _571(a: qc::TensorType) -> Option<qc::Format> { <qc::Format>::of(a) }
fn _572(a: &qc::KernelName) -> qc::Level { method!(qc::KernelName, level(a)) }
fn _573(a: qc::KernelName) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _574(a: qc::Layout) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _575() -> [qc::Layout; 2] { [qc::Layout::FileOrder, qc::Layout::Prepacked] }
const fn _576() -> [&'static [qc::Level]; 1] { [<qc::Level>::ALL] }
const fn _577(a: qc::Level) -> &'static str { method!(qc::Level, name(a)) }
fn _578(a: &str) -> Option<qc::Level> { <qc::Level>::from_name(a) }
fn _579(a: qc::Level) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _580() -> [qc::Level; 9] { [qc::Level::Scalar, qc::Level::Avx2, qc::Level::AvxVnni, qc::Level::Avx512, qc::Level::Neon, qc::Level::Dotprod, qc::Level::I8mm, qc::Level::Simd128, qc::Level::Sme2] }
fn _581<'a, 'long: 'a>(a: qc::Matrix<'long>) -> qc::Matrix<'a> { a }
fn _582<'a>(a: &qc::Matrix<'a>) -> qc::KernelName { method!(qc::Matrix<'a>, kernel(a)) }
fn _583<'a>(a: &qc::Matrix<'a>) -> qc::Rounding { method!(qc::Matrix<'a>, rounding(a)) }
fn _584<'a>(a: &qc::Matrix<'a>) -> usize { method!(qc::Matrix<'a>, columns(a)) }
fn _585<'a>(a: &qc::Matrix<'a>) -> usize { method!(qc::Matrix<'a>, rows(a)) }
fn _586<'a>(a: &qc::Matrix<'a>, b: std::ops::Range<usize>, c: &mut [u8]) -> Result<(), qc::Error> { method!(qc::Matrix<'a>, prepack(a, b, c)) }
fn _587<'a>(a: &qc::Matrix<'a>, b: std::ops::Range<usize>, c: &qc::Activations<'_>, d: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Matrix<'a>, multiply(a, b, c, d)) }
fn _588<'a>(a: &qc::Matrix<'a>, b: usize) -> usize { method!(qc::Matrix<'a>, prepacked_bytes(a, b)) }
fn _589<'a>(a: &qc::Matrix<'a>, b: usize, c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::Matrix<'a>, decode_row(a, b, c)) }
fn _590<'a>(a: qc::Cpu, b: qc::Format, c: &'a [u8], d: usize, e: usize) -> Result<qc::Matrix<'a>, qc::Error> { <qc::Matrix<'a>>::new(a, b, c, d, e) }
fn _591<'a>(a: qc::Cpu, b: qc::Format, c: qc::Layout, d: &'a [u8], e: usize, f: usize) -> Result<qc::Matrix<'a>, qc::Error> { <qc::Matrix<'a>>::with_layout(a, b, c, d, e, f) }
fn _592<'a>(a: qc::Matrix<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
const _: usize = qc::PANEL_ROWS;
const _: usize = qc::PIECE;
const fn _595(a: qc::Rounding) -> usize { method!(qc::Rounding, span_bytes(a)) }
const fn _596(a: qc::Rounding, b: usize, c: usize) -> usize { method!(qc::Rounding, bytes(a, b, c)) }
fn _597(a: qc::Rounding) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _598(a: qc::Rounding, b: qc::Cpu, c: &[f32], d: &mut [u8]) -> Result<(), qc::Error> { method!(qc::Rounding, round_span(a, b, c, d)) }
fn _599() -> [qc::Rounding; 4] { [qc::Rounding::Int8Per32, qc::Rounding::Int8Per256, qc::Rounding::Float13, qc::Rounding::Float] }
fn _600(a: qc::Rounding) -> (u16,) { match a { qc::Rounding::Rotated { group: a, .. } => (a,), _ => panic!() } }
fn _601(a: qc::Rounding) -> (u16, u8) { match a { qc::Rounding::Strided { group: a, stride: b, .. } => (a, b), _ => panic!() } }
const _: usize = qc::SPAN;
const fn _603() -> [&'static [qc::TensorType]; 1] { [<qc::TensorType>::ALL] }
const fn _604(a: qc::TensorType) -> &'static str { method!(qc::TensorType, name(a)) }
const fn _605(a: qc::TensorType) -> u32 { method!(qc::TensorType, id(a)) }
const fn _606(a: qc::TensorType) -> usize { method!(qc::TensorType, block_bytes(a)) }
const fn _607(a: qc::TensorType) -> usize { method!(qc::TensorType, block_values(a)) }
const fn _608(a: qc::TensorType, b: usize) -> Option<usize> { method!(qc::TensorType, bytes_for(a, b)) }
fn _609(a: &str) -> Option<qc::TensorType> { <qc::TensorType>::from_name(a) }
fn _610(a: qc::TensorType) -> impl Clone + Copy + Eq + Ord + PartialEq + PartialOrd + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::hash::Hash + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _611(a: u32) -> Option<qc::TensorType> { <qc::TensorType>::from_id(a) }
const _: () = assert!(qc::TensorType::F32 as i128 == 0 && qc::TensorType::F16 as i128 == 1 && qc::TensorType::Q4_0 as i128 == 2 && qc::TensorType::Q4_1 as i128 == 3 && qc::TensorType::Q5_0 as i128 == 6 && qc::TensorType::Q5_1 as i128 == 7 && qc::TensorType::Q8_0 as i128 == 8 && qc::TensorType::Q8_1 as i128 == 9 && qc::TensorType::Q2_K as i128 == 10 && qc::TensorType::Q3_K as i128 == 11 && qc::TensorType::Q4_K as i128 == 12 && qc::TensorType::Q5_K as i128 == 13 && qc::TensorType::Q6_K as i128 == 14 && qc::TensorType::Q8_K as i128 == 15 && qc::TensorType::IQ2_XXS as i128 == 16 && qc::TensorType::IQ2_XS as i128 == 17 && qc::TensorType::IQ3_XXS as i128 == 18 && qc::TensorType::IQ1_S as i128 == 19 && qc::TensorType::IQ4_NL as i128 == 20 && qc::TensorType::IQ3_S as i128 == 21 && qc::TensorType::IQ2_S as i128 == 22 && qc::TensorType::IQ4_XS as i128 == 23 && qc::TensorType::I8 as i128 == 24 && qc::TensorType::I16 as i128 == 25 && qc::TensorType::I32 as i128 == 26 && qc::TensorType::I64 as i128 == 27 && qc::TensorType::F64 as i128 == 28 && qc::TensorType::IQ1_M as i128 == 29 && qc::TensorType::BF16 as i128 == 30 && qc::TensorType::TQ1_0 as i128 == 34 && qc::TensorType::TQ2_0 as i128 == 35 && qc::TensorType::MXFP4 as i128 == 39 && qc::TensorType::NVFP4 as i128 == 40 && qc::TensorType::Q1_0 as i128 == 41 && qc::TensorType::Q2_0 as i128 == 42 && qc::TensorType::F8_E4M3 as i128 == 43);
fn _613(a: u16) -> f32 { qc::bf16_to_f32(a) }
fn _614(a: &qc::cq::Codec) -> &'static str { method!(qc::cq::Codec, name(a)) }
fn _615(a: &qc::cq::Codec) -> bool { method!(qc::cq::Codec, is_prepacked(a)) }
fn _616(a: &qc::cq::Codec) -> qc::cq::Codec { method!(qc::cq::Codec, prepacked(a)) }
fn _617(a: &qc::cq::Codec) -> usize { method!(qc::cq::Codec, columns(a)) }
fn _618(a: &qc::cq::Codec) -> usize { method!(qc::cq::Codec, rows(a)) }
fn _619(a: &qc::cq::Header, b: &[u8]) -> Result<qc::cq::Codec, qc::cq::FileError> { <qc::cq::Codec>::new(a, b) }
fn _620(a: qc::cq::Codec) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _621(a: qc::cq::Codec, b: f32) -> qc::cq::Codec { method!(qc::cq::Codec, divided_by(a, b)) }
const fn _622<'a>() -> [usize; 1] { [<qc::cq::Encoder<'a>>::ROWS] }
fn _623<'a, 'long: 'a>(a: qc::cq::Encoder<'long>) -> qc::cq::Encoder<'a> { a }
fn _624<'a>(a: &qc::cq::Encoder<'a>) -> usize { method!(qc::cq::Encoder<'a>, file_bytes(a)) }
fn _625<'a>(a: &qc::cq::Encoder<'a>) -> usize { method!(qc::cq::Encoder<'a>, panel_bytes(a)) }
fn _626<'a>(a: &qc::cq::Encoder<'a>) -> usize { method!(qc::cq::Encoder<'a>, preamble_bytes(a)) }
fn _627<'a>(a: &qc::cq::Encoder<'a>, b: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Encoder<'a>, write_preamble(a, b)) }
fn _628<'a>(a: &qc::cq::Encoder<'a>, b: usize, c: &[f32], d: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Encoder<'a>, encode_row(a, b, c, d)) }
fn _629<'a>(a: qc::Cpu, b: usize, c: u8, d: &'a [f32]) -> Result<qc::cq::Encoder<'a>, qc::cq::FileError> { <qc::cq::Encoder<'a>>::new(a, b, c, d) }
fn _630<'a>(a: qc::cq::Encoder<'a>) -> impl Clone + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _631(a: qc::cq::FileError) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _632(a: &'static str, b: usize, c: &'static str) -> qc::cq::FileError { qc::cq::FileError::Entry { table: a, index: b, rule: c } }
fn _633(a: &'static str, b: u64, c: &'static str) -> qc::cq::FileError { qc::cq::FileError::Field { name: a, value: b, rule: c } }
fn _634(a: u32) -> qc::cq::FileError { qc::cq::FileError::Flags(a) }
fn _635(a: u64, b: u64) -> qc::cq::FileError { qc::cq::FileError::Length { expected: a, actual: b } }
fn _636() -> [qc::cq::FileError; 4] { [qc::cq::FileError::Magic, qc::cq::FileError::Obsolete, qc::cq::FileError::NotCq, qc::cq::FileError::LeftOut] }
fn _637(a: &[u8]) -> Result<qc::cq::Header, qc::cq::FileError> { <qc::cq::Header>::parse(a) }
fn _638(a: &[u8]) -> bool { <qc::cq::Header>::recognizes(a) }
fn _639(a: &qc::cq::Header) -> qc::cq::Precision { method!(qc::cq::Header, precision(a)) }
fn _640(a: &qc::cq::Header) -> std::ops::Range<usize> { method!(qc::cq::Header, data(a)) }
fn _641(a: &qc::cq::Header) -> std::ops::Range<usize> { method!(qc::cq::Header, metadata(a)) }
fn _642(a: qc::cq::Header) -> impl Clone + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _643<'s>(a: &'s qc::cq::Header) -> &'s [usize] { method!(qc::cq::Header, dims(a)) }
fn _644(a: &qc::cq::KernelName) -> qc::Level { method!(qc::cq::KernelName, level(a)) }
fn _645(a: qc::cq::KernelName) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _646<'a, 'b>(a: &qc::cq::Matrix<'a>, b: &[f32], c: &'b mut [u8]) -> Result<qc::Activations<'b>, qc::Error> { method!(qc::cq::Matrix<'a>, round(a, b, c)) }
fn _647<'a, 'long: 'a>(a: qc::cq::Matrix<'long>) -> qc::cq::Matrix<'a> { a }
fn _648<'a>(a: &qc::cq::Matrix<'a>) -> qc::Rounding { method!(qc::cq::Matrix<'a>, rounding(a)) }
fn _649<'a>(a: &qc::cq::Matrix<'a>) -> qc::cq::KernelName { method!(qc::cq::Matrix<'a>, kernel(a)) }
fn _650<'a>(a: &qc::cq::Matrix<'a>) -> usize { method!(qc::cq::Matrix<'a>, columns(a)) }
fn _651<'a>(a: &qc::cq::Matrix<'a>) -> usize { method!(qc::cq::Matrix<'a>, rows(a)) }
fn _652<'a>(a: &qc::cq::Matrix<'a>, b: &[f32], c: usize, d: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, round_span(a, b, c, d)) }
fn _653<'a>(a: &qc::cq::Matrix<'a>, b: &qc::cq::Matrix<'_>) -> bool { method!(qc::cq::Matrix<'a>, shares_input_with(a, b)) }
fn _654<'a>(a: &qc::cq::Matrix<'a>, b: std::ops::Range<usize>, c: &mut [u8]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, prepack(a, b, c)) }
fn _655<'a>(a: &qc::cq::Matrix<'a>, b: std::ops::Range<usize>, c: &qc::Activations<'_>, d: &mut [f32]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, multiply(a, b, c, d)) }
fn _656<'a>(a: &qc::cq::Matrix<'a>, b: usize) -> usize { method!(qc::cq::Matrix<'a>, prepacked_bytes(a, b)) }
fn _657<'a>(a: &qc::cq::Matrix<'a>, b: usize, c: &mut [f32]) -> Result<(), qc::Error> { method!(qc::cq::Matrix<'a>, decode_row(a, b, c)) }
fn _658<'a>(a: qc::Cpu, b: &'a qc::cq::Codec, c: &'a [u8], d: &'a [u8]) -> Result<qc::cq::Matrix<'a>, qc::Error> { <qc::cq::Matrix<'a>>::new(a, b, c, d) }
fn _659<'a>(a: qc::cq::Matrix<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _660(a: qc::cq::Precision) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _661(a: u8) -> qc::cq::Precision { qc::cq::Precision::Cq(a) }
fn _662() -> [qc::cq::Precision; 3] { [qc::cq::Precision::Int8, qc::cq::Precision::F16, qc::cq::Precision::F32] }
fn _663(a: qc::TensorType, b: &[u8], c: &mut [f32]) -> Result<(), qc::Error> { qc::decode(a, b, c) }
fn _664(a: qc::TensorType, b: &[f32], c: &mut [u8]) -> Result<(), qc::Error> { qc::encode::encode(a, b, c) }
fn _665(a: u16) -> f32 { qc::f16_to_f32(a) }
fn _666(a: f32) -> u16 { qc::f32_to_bf16(a) }
fn _667(a: f32) -> u16 { qc::f32_to_f16(a) }
const _: &str = qc::gguf::ALIGNMENT_KEY;
fn _669<'a, 'long: 'a>(a: qc::gguf::Array<'long>) -> qc::gguf::Array<'a> { a }
fn _670<'a>(a: &qc::gguf::Array<'a>) -> bool { method!(qc::gguf::Array<'a>, is_empty(a)) }
fn _671<'a>(a: &qc::gguf::Array<'a>) -> qc::gguf::Items<'a> { method!(qc::gguf::Array<'a>, iter(a)) }
fn _672<'a>(a: &qc::gguf::Array<'a>) -> qc::gguf::ValueType { method!(qc::gguf::Array<'a>, item_type(a)) }
fn _673<'a>(a: &qc::gguf::Array<'a>) -> usize { method!(qc::gguf::Array<'a>, len(a)) }
fn _674<'a>(a: qc::gguf::Array<'a>) -> impl Clone + Copy + Eq + IntoIterator<Item = qc::gguf::Value<'a>, IntoIter = qc::gguf::Items<'a>> + PartialEq + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _675<'i>(a: qc::gguf::Array<'i>) -> impl std::fmt::Debug { a }
const _: usize = qc::gguf::DEFAULT_ALIGNMENT;
fn _677(a: &qc::gguf::Dims) -> usize { method!(qc::gguf::Dims, columns(a)) }
fn _678(a: &qc::gguf::Dims) -> usize { method!(qc::gguf::Dims, rows(a)) }
fn _679(a: qc::gguf::Dims) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::ops::Deref<Target = [usize]> + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _680<'a, 'long: 'a>(a: qc::gguf::Entry<'long>) -> qc::gguf::Entry<'a> { a }
fn _681<'a>(a: &mut qc::gguf::Entry<'a>) -> (*mut &'a str, *mut qc::gguf::Value<'a>, *mut usize, *mut &'a [u8]) { (&raw mut a.key, &raw mut a.value, &raw mut a.offset, &raw mut a.encoded) }
fn _682<'a>(a: qc::gguf::Entry<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _683(a: &qc::gguf::Error) -> qc::gguf::ErrorKind { method!(qc::gguf::Error, kind(a)) }
fn _684(a: &qc::gguf::Error) -> usize { method!(qc::gguf::Error, offset(a)) }
fn _685(a: qc::gguf::Error) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _686<'a>(a: &qc::gguf::Error, b: &'a [u8]) -> Option<&'a str> { method!(qc::gguf::Error, name(a, b)) }
fn _687(a: qc::gguf::ErrorKind) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::fmt::Display + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _688(a: &'static str, b: u64, c: usize) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::Limit { what: a, found: b, limit: c } }
fn _689() -> [qc::gguf::ErrorKind; 7] { [qc::gguf::ErrorKind::NotGguf, qc::gguf::ErrorKind::BigEndian, qc::gguf::ErrorKind::NameNotUtf8, qc::gguf::ErrorKind::Alignment, qc::gguf::ErrorKind::Misaligned, qc::gguf::ErrorKind::EmptyTensor, qc::gguf::ErrorKind::Overflow] }
fn _690(a: usize, b: qc::TensorType) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::PartialBlock { columns: a, ty: b } }
fn _691(a: u64, b: u64) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::Truncated { needed: a, present: b } }
fn _692(a: u32) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::ValueType(a) }
fn _693(a: u32) -> qc::gguf::ErrorKind { qc::gguf::ErrorKind::Version(a) }
fn _694<'a, 'long: 'a>(a: qc::gguf::Gguf<'long>) -> qc::gguf::Gguf<'a> { a }
fn _695<'a>(a: &'a [u8]) -> Result<qc::gguf::Gguf<'a>, qc::gguf::Error> { <qc::gguf::Gguf<'a>>::parse(a) }
fn _696<'a>(a: &'a [u8], b: impl FnMut(qc::gguf::Entry<'a>)) -> Result<qc::gguf::Gguf<'a>, qc::gguf::Error> { <qc::gguf::Gguf<'a>>::parse_with(a, b) }
fn _697<'a>(a: &qc::gguf::Gguf<'a>) -> impl Iterator<Item = (&'a str, qc::gguf::Value<'a>)> + use<'a> { method!(qc::gguf::Gguf<'a>, metadata(a)) }
fn _698<'a>(a: &qc::gguf::Gguf<'a>) -> impl Iterator<Item = (&'a str, u32)> + use<'a> { method!(qc::gguf::Gguf<'a>, unknown_tensors(a)) }
fn _699<'a>(a: &qc::gguf::Gguf<'a>) -> impl Iterator<Item = qc::gguf::Tensor<'a>> + use<'a> { method!(qc::gguf::Gguf<'a>, tensors(a)) }
fn _700<'a>(a: &qc::gguf::Gguf<'a>) -> impl Send + Iterator<Item = (&'a str, qc::gguf::Value<'a>)> + use<'a> { method!(qc::gguf::Gguf<'a>, metadata(a)) }
fn _701<'a>(a: &qc::gguf::Gguf<'a>) -> impl Send + Iterator<Item = (&'a str, u32)> + use<'a> { method!(qc::gguf::Gguf<'a>, unknown_tensors(a)) }
fn _702<'a>(a: &qc::gguf::Gguf<'a>) -> impl Send + Iterator<Item = qc::gguf::Tensor<'a>> + use<'a> { method!(qc::gguf::Gguf<'a>, tensors(a)) }
fn _703<'a>(a: &qc::gguf::Gguf<'a>) -> impl Sync + Iterator<Item = (&'a str, qc::gguf::Value<'a>)> + use<'a> { method!(qc::gguf::Gguf<'a>, metadata(a)) }
fn _704<'a>(a: &qc::gguf::Gguf<'a>) -> impl Sync + Iterator<Item = (&'a str, u32)> + use<'a> { method!(qc::gguf::Gguf<'a>, unknown_tensors(a)) }
fn _705<'a>(a: &qc::gguf::Gguf<'a>) -> impl Sync + Iterator<Item = qc::gguf::Tensor<'a>> + use<'a> { method!(qc::gguf::Gguf<'a>, tensors(a)) }
fn _706<'a>(a: &qc::gguf::Gguf<'a>) -> u32 { method!(qc::gguf::Gguf<'a>, version(a)) }
fn _707<'a>(a: &qc::gguf::Gguf<'a>, b: &str) -> Option<qc::gguf::Tensor<'a>> { method!(qc::gguf::Gguf<'a>, tensor(a, b)) }
fn _708<'a>(a: &qc::gguf::Gguf<'a>, b: &str) -> Option<qc::gguf::Value<'a>> { method!(qc::gguf::Gguf<'a>, get(a, b)) }
fn _709<'a>(a: qc::gguf::Gguf<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _710<'i>(a: qc::gguf::Gguf<'i>) -> impl std::fmt::Debug { a }
fn _711<'a, 'long: 'a>(a: qc::gguf::Items<'long>) -> qc::gguf::Items<'a> { a }
fn _712<'a>(a: qc::gguf::Items<'a>) -> impl Clone + Iterator<Item = qc::gguf::Value<'a>> + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _713<'i>(a: qc::gguf::Items<'i>) -> impl ExactSizeIterator { a }
const _: [u8; 4] = qc::gguf::MAGIC;
fn _715<'a, 'long: 'a>(a: qc::gguf::Tensor<'long>) -> qc::gguf::Tensor<'a> { a }
fn _716<'a>(a: &mut qc::gguf::Tensor<'a>) -> (*mut &'a str, *mut qc::TensorType, *mut qc::gguf::Dims, *mut &'a [u8], *mut usize) { (&raw mut a.name, &raw mut a.ty, &raw mut a.dims, &raw mut a.data, &raw mut a.offset) }
fn _717<'a>(a: qc::gguf::Tensor<'a>) -> impl Clone + Copy + Send + Sync + Unpin + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _718<'i>(a: &qc::gguf::Tensor<'i>) -> usize { method!(qc::gguf::Tensor<'i>, columns(a)) }
fn _719<'i>(a: &qc::gguf::Tensor<'i>) -> usize { method!(qc::gguf::Tensor<'i>, rows(a)) }
fn _720<'i>(a: qc::gguf::Tensor<'i>) -> impl std::fmt::Debug { a }
fn _721<'a, 'long: 'a>(a: qc::gguf::Value<'long>) -> qc::gguf::Value<'a> { a }
fn _722<'a>(a: &qc::gguf::Value<'a>) -> Option<&'a [u8]> { method!(qc::gguf::Value<'a>, as_bytes(a)) }
fn _723<'a>(a: &qc::gguf::Value<'a>) -> Option<&'a str> { method!(qc::gguf::Value<'a>, as_str(a)) }
fn _724<'a>(a: &qc::gguf::Value<'a>) -> Option<bool> { method!(qc::gguf::Value<'a>, as_bool(a)) }
fn _725<'a>(a: &qc::gguf::Value<'a>) -> Option<f32> { method!(qc::gguf::Value<'a>, as_f32(a)) }
fn _726<'a>(a: &qc::gguf::Value<'a>) -> Option<i64> { method!(qc::gguf::Value<'a>, as_i64(a)) }
fn _727<'a>(a: &qc::gguf::Value<'a>) -> Option<qc::gguf::Array<'a>> { method!(qc::gguf::Value<'a>, as_array(a)) }
fn _728<'a>(a: &qc::gguf::Value<'a>) -> Option<u64> { method!(qc::gguf::Value<'a>, as_u64(a)) }
fn _729<'a>(a: &qc::gguf::Value<'a>) -> qc::gguf::ValueType { method!(qc::gguf::Value<'a>, ty(a)) }
fn _730<'a>(a: &qc::gguf::Value<'a>, b: impl FnMut(&[u8])) { method!(qc::gguf::Value<'a>, encode(a, b)) }
fn _731<'a>(a: qc::gguf::Value<'a>) -> impl Clone + Copy + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _732<'a>(a: qc::gguf::ValueType, b: &'a [u8]) -> Option<qc::gguf::Value<'a>> { <qc::gguf::Value<'a>>::decode(a, b) }
fn _733<'a>(a: qc::gguf::Array<'a>) -> qc::gguf::Value<'a> { qc::gguf::Value::Array(a) }
fn _734<'a>(a: bool) -> qc::gguf::Value<'a> { qc::gguf::Value::Bool(a) }
fn _735<'a>(a: f32) -> qc::gguf::Value<'a> { qc::gguf::Value::F32(a) }
fn _736<'a>(a: f64) -> qc::gguf::Value<'a> { qc::gguf::Value::F64(a) }
fn _737<'a>(a: i16) -> qc::gguf::Value<'a> { qc::gguf::Value::I16(a) }
fn _738<'a>(a: i32) -> qc::gguf::Value<'a> { qc::gguf::Value::I32(a) }
fn _739<'a>(a: i64) -> qc::gguf::Value<'a> { qc::gguf::Value::I64(a) }
fn _740<'a>(a: i8) -> qc::gguf::Value<'a> { qc::gguf::Value::I8(a) }
fn _741<'a>(a: &'a [u8]) -> qc::gguf::Value<'a> { qc::gguf::Value::String(a) }
fn _742<'a>(a: u16) -> qc::gguf::Value<'a> { qc::gguf::Value::U16(a) }
fn _743<'a>(a: u32) -> qc::gguf::Value<'a> { qc::gguf::Value::U32(a) }
fn _744<'a>(a: u64) -> qc::gguf::Value<'a> { qc::gguf::Value::U64(a) }
fn _745<'a>(a: u8) -> qc::gguf::Value<'a> { qc::gguf::Value::U8(a) }
const fn _746(a: qc::gguf::ValueType) -> u32 { method!(qc::gguf::ValueType, id(a)) }
fn _747(a: qc::gguf::ValueType) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
const _: () = assert!(qc::gguf::ValueType::U8 as i128 == 0 && qc::gguf::ValueType::I8 as i128 == 1 && qc::gguf::ValueType::U16 as i128 == 2 && qc::gguf::ValueType::I16 as i128 == 3 && qc::gguf::ValueType::U32 as i128 == 4 && qc::gguf::ValueType::I32 as i128 == 5 && qc::gguf::ValueType::F32 as i128 == 6 && qc::gguf::ValueType::U64 as i128 == 10 && qc::gguf::ValueType::I64 as i128 == 11 && qc::gguf::ValueType::F64 as i128 == 12 && qc::gguf::ValueType::Bool as i128 == 7 && qc::gguf::ValueType::String as i128 == 8 && qc::gguf::ValueType::Array as i128 == 9);
const _: usize = qc::gguf::limits::ALIGNMENT;
const _: usize = qc::gguf::limits::ARRAY_ITEMS;
const _: usize = qc::gguf::limits::DIMS;
const _: usize = qc::gguf::limits::KEYS;
const _: usize = qc::gguf::limits::NAME_BYTES;
const _: usize = qc::gguf::limits::NESTING;
const _: usize = qc::gguf::limits::STRING_BYTES;
const _: usize = qc::gguf::limits::TENSORS;
const _: usize = qc::ops::DELTA_VALUES;
fn _758(a: qc::ops::Gate) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _759() -> [qc::ops::Gate; 3] { [qc::ops::Gate::Silu, qc::ops::Gate::Gelu, qc::ops::Gate::Sigmoid] }
fn _760(a: qc::ops::Pairing) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _761() -> [qc::ops::Pairing; 2] { [qc::ops::Pairing::Adjacent, qc::ops::Pairing::Halves] }
fn _762(a: qc::Cpu, b: &mut [f32], c: &[f32]) -> Result<(), qc::Error> { qc::ops::add(a, b, c) }
fn _763(a: qc::Cpu, b: &mut [f32], c: &[f32], d: &[f32]) -> Result<(), qc::Error> { qc::ops::add_products(a, b, c, d) }
fn _764(a: qc::Cpu, b: &[f32]) -> bool { qc::ops::are_finite(a, b) }
fn _765(a: qc::Cpu, b: &mut [f32]) { qc::ops::center(a, b) }
fn _766(a: qc::Cpu, b: &mut [[f32; 32]], c: [&[f32]; 2], d: [f32; 2], e: &mut [f32; 32]) -> Result<(), qc::Error> { qc::ops::delta_rule(a, b, c, d, e) }
fn _767(a: qc::Cpu, b: qc::ops::Gate, c: &mut [f32], d: &[f32]) -> Result<(), qc::Error> { qc::ops::gate(a, b, c, d) }
fn _768(a: qc::Cpu, b: &mut [f32]) { qc::ops::gelu(a, b) }
fn _769(a: qc::Cpu, b: &[f32], c: f32) -> f32 { qc::ops::inverse_rms(a, b, c) }
fn _770(a: qc::Cpu, b: &mut [f32], c: &[f32], d: f32) -> Result<(), qc::Error> { qc::ops::rms_norm(a, b, c, d) }
fn _771(a: qc::Cpu, b: qc::ops::Pairing, c: &mut [f32], d: &[f32]) -> Result<(), qc::Error> { qc::ops::rope(a, b, c, d) }
fn _772(a: usize, b: &[f32], c: &mut [f32]) -> Result<(), qc::Error> { qc::ops::rope_turns(a, b, c) }
fn _773(a: qc::Cpu, b: &mut [f32], c: f32) { qc::ops::scale(a, b, c) }
fn _774(a: qc::Cpu, b: &mut [f32], c: f32) { qc::ops::soft_cap(a, b, c) }
fn _775(a: qc::Cpu, b: &mut [f32], c: f32, d: &[f32]) -> Result<(), qc::Error> { qc::ops::weigh(a, b, c, d) }
fn _776(a: &mut qc::work::Claim) -> (*mut usize, *mut std::ops::Range<usize>) { (&raw mut a.phase, &raw mut a.tickets) }
fn _777(a: qc::work::Claim) -> impl Clone + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
const fn _778() -> qc::work::Cursor { <qc::work::Cursor>::new() }
fn _779(a: &qc::work::Cursor) -> bool { method!(qc::work::Cursor, is_done(a)) }
fn _780(a: &qc::work::Cursor) -> usize { method!(qc::work::Cursor, threads(a)) }
fn _781(a: &qc::work::Cursor, b: [usize; 2], c: usize) { method!(qc::work::Cursor, start(a, b, c)) }
fn _782(a: &qc::work::Cursor, b: usize) -> Option<qc::work::Claim> { method!(qc::work::Cursor, claim(a, b)) }
fn _783(a: &qc::work::Cursor, b: usize) -> bool { method!(qc::work::Cursor, has_work(a, b)) }
fn _784(a: &qc::work::Cursor, b: usize) -> qc::work::Progress { method!(qc::work::Cursor, finish(a, b)) }
fn _785(a: qc::work::Cursor) -> impl Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _786<P: std::fmt::Debug>(a: qc::work::Grained<P>) -> impl std::fmt::Debug { a }
fn _787<P>(a: qc::work::Grained<P>) -> impl Send where P: Send { a }
fn _788<P>(a: qc::work::Grained<P>) -> impl Sync where P: Sync { a }
fn _789<P>(a: qc::work::Grained<P>) -> impl Unpin where P: Unpin { a }
fn _790<P>(a: qc::work::Grained<P>) -> impl std::panic::RefUnwindSafe where P: std::panic::RefUnwindSafe { a }
fn _791<P>(a: qc::work::Grained<P>) -> impl std::panic::UnwindSafe where P: std::panic::UnwindSafe { a }
fn _792<'a, 'long: 'a, T>(a: qc::work::Grid<'long, T>) -> qc::work::Grid<'a, T> { a }
fn _793<'a, T: std::fmt::Debug>(a: qc::work::Grid<'a, T>) -> impl std::fmt::Debug { a }
fn _794<'a, T>(a: &'a mut [T], b: usize, c: usize) -> qc::work::Grid<'a, T> { <qc::work::Grid<'a, T>>::new(a, b, c) }
fn _795<'a, T>(a: &qc::work::Grid<'a, T>) -> (usize, usize) { method!(qc::work::Grid<'a, T>, origin(a)) }
fn _796<'a, T>(a: &qc::work::Grid<'a, T>) -> bool { method!(qc::work::Grid<'a, T>, is_empty(a)) }
fn _797<'a, T>(a: &qc::work::Grid<'a, T>) -> usize { method!(qc::work::Grid<'a, T>, columns(a)) }
fn _798<'a, T>(a: &qc::work::Grid<'a, T>) -> usize { method!(qc::work::Grid<'a, T>, rows(a)) }
fn _799<'a, T>(a: qc::work::Grid<'a, T>) -> impl From<&'a mut [T]> + Unpin { a }
fn _800<'a, T>(a: qc::work::Grid<'a, T>) -> impl std::panic::RefUnwindSafe where T: std::panic::RefUnwindSafe { a }
fn _801<'a, T>(a: qc::work::Grid<'a, T>, b: impl std::ops::RangeBounds<usize>, c: impl std::ops::RangeBounds<usize>) -> qc::work::Grid<'a, T> { method!(qc::work::Grid<'a, T>, view(a, b, c)) }
fn _802<'a, T>(a: qc::work::Grid<'a, T>, b: usize) -> (qc::work::Grid<'a, T>, qc::work::Grid<'a, T>) { method!(qc::work::Grid<'a, T>, split_at_column(a, b)) }
fn _803<'a, T>(a: qc::work::Grid<'a, T>, b: usize) -> qc::work::Split<'a, T> { method!(qc::work::Grid<'a, T>, by_columns(a, b)) }
fn _804<'a, T>(a: qc::work::Grid<'a, T>, b: usize) -> qc::work::Split<'a, T> { method!(qc::work::Grid<'a, T>, by_rows(a, b)) }
fn _805<'a, T>(a: qc::work::Grid<'a, T>, b: usize, c: usize) -> qc::work::Split<'a, T> { method!(qc::work::Grid<'a, T>, by_tiles(a, b, c)) }
fn _806<'i, T: Send>(a: qc::work::Grid<'i, T>) -> impl Send { a }
fn _807<'i, T: Sync>(a: qc::work::Grid<'i, T>) -> impl Sync { a }
fn _808<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>) -> Option<&'s mut [T]> { method!(qc::work::Grid<'a, T>, as_mut_slice(a)) }
fn _809<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>) -> impl ExactSizeIterator<Item = &'s mut [T]> { method!(qc::work::Grid<'a, T>, rows_mut(a)) }
fn _810<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>) -> qc::work::Grid<'s, T> { method!(qc::work::Grid<'a, T>, reborrow(a)) }
fn _811<'s, 'a, T>(a: &'s mut qc::work::Grid<'a, T>, b: usize) -> &'s mut [T] { method!(qc::work::Grid<'a, T>, row_mut(a, b)) }
fn _812<'s, 'a, T>(a: &'s qc::work::Grid<'a, T>, b: usize) -> &'s [T] { method!(qc::work::Grid<'a, T>, row(a, b)) }
fn _813<A: qc::work::Phase, B: qc::work::Phase, C: qc::work::Phase, D: qc::work::Phase>(a: (A, B, C, D)) -> impl qc::work::Phase { a }
fn _814<A: qc::work::Phase, B: qc::work::Phase, C: qc::work::Phase>(a: (A, B, C)) -> impl qc::work::Phase { a }
fn _815<A: qc::work::Phase, B: qc::work::Phase>(a: (A, B)) -> impl qc::work::Phase { a }
fn _816<P: qc::work::Phase, const N: usize>(a: [P; N]) -> impl qc::work::Phase { a }
fn _817<P: qc::work::Phase>(a: qc::work::Grained<P>) -> impl qc::work::Phase { a }
fn _818<This: qc::work::Phase>(a: &This) -> usize { method!(This, grain(a)) }
fn _819<This: qc::work::Phase>(a: &This) -> usize { method!(This, tickets(a)) }
fn _820<This: qc::work::Phase>(a: &This) -> usize { method!(This, units(a)) }
fn _821<This: qc::work::Phase>(a: This) -> impl Sync { a }
fn _822<This: qc::work::Phase>(a: This, b: usize) -> qc::work::Grained<This> where This: Sized { method!(This, with_grain(a, b)) }
unsafe fn _823<'p, This: qc::work::Phase>(a: &This) -> <This as qc::work::Phase>::Whole<'p> { method!(This, whole(a)) }
unsafe fn _824<This: qc::work::Phase>(a: &This, b: std::ops::Range<usize>, c: impl FnMut(std::ops::Range<usize>, <This as qc::work::Phase>::Piece<'_>)) { method!(This, visit(a, b, c)) }
fn _825(a: qc::work::Progress) -> impl Clone + Copy + Eq + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _826() -> [qc::work::Progress; 3] { [qc::work::Progress::Pending, qc::work::Progress::Opened, qc::work::Progress::Done] }
fn _827<'a, 'long: 'a, T>(a: qc::work::Split<'long, T>) -> qc::work::Split<'a, T> { a }
fn _828<'a, T: std::fmt::Debug>(a: qc::work::Split<'a, T>) -> impl std::fmt::Debug { a }
fn _829<'a, T>(a: qc::work::Split<'a, T>) -> impl Send where T: Send { a }
fn _830<'a, T>(a: qc::work::Split<'a, T>) -> impl Sync where T: Sync { a }
fn _831<'a, T>(a: qc::work::Split<'a, T>) -> impl Unpin { a }
fn _832<'a, T>(a: qc::work::Split<'a, T>) -> impl std::panic::RefUnwindSafe where T: std::panic::RefUnwindSafe { a }
fn _833<'i, T: Send + Sync + 'static>(a: qc::work::Split<'i, T>) -> impl qc::work::Phase { a }
fn _834<'i, T>(a: qc::work::Split<'i, T>, b: usize) -> qc::work::Split<'i, T> { method!(qc::work::Split<'i, T>, starting_at(a, b)) }
fn _835(a: &mut qc::work::Units) -> (*mut usize,) { (&raw mut a.0,) }
fn _836(a: qc::work::Units) -> impl Clone + Copy + Send + Sync + Unpin + qc::work::Phase + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
fn _837(a: usize) -> qc::work::Units { qc::work::Units(a) }
#[cfg(default_features)] const fn _838() -> [usize; 1] { [<q::Constraint>::MAX_BYTES] }
#[cfg(default_features)] fn _839(a: &q::Tokenizer, b: &[impl AsRef<str>]) -> Result<q::Constraint, q::TokenError> { <q::Constraint>::choice(a, b) }
#[cfg(default_features)] fn _840(a: &q::Tokenizer, b: &str) -> Result<q::Constraint, q::TokenError> { <q::Constraint>::grammar(a, b) }
#[cfg(default_features)] fn _841(a: &q::Tokenizer, b: &str) -> Result<q::Constraint, q::TokenError> { <q::Constraint>::json_schema(a, b) }
#[cfg(default_features)] fn _842(a: &q::Tokenizer, b: &str) -> Result<q::Constraint, q::TokenError> { <q::Constraint>::regex(a, b) }
#[cfg(default_features)] fn _843(a: q::Constraint) -> impl Clone + PartialEq + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
#[cfg(default_features)] fn _844(a: &mut q::GenerateOptions) -> (*mut q::Sampling, *mut Option<usize>, *mut Vec<String>, *mut Option<bool>, *mut bool, *mut Option<usize>, *mut Option<std::sync::Arc<dyn q::LogitsHook>>, *mut Option<q::Constraint>) { (&raw mut a.sampling, &raw mut a.max_tokens, &raw mut a.stop, &raw mut a.thinking, &raw mut a.draft, &raw mut a.logprobs, &raw mut a.logits_hook, &raw mut a.constraint) }
#[cfg(default_features)] fn _845(a: q::GenerateOptions, b: q::Constraint) -> q::GenerateOptions { method!(q::GenerateOptions, constraint(a, b)) }
#[cfg(default_features)] fn _846(a: q::HubError) -> impl From<q::FileError> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
#[cfg(default_features)] fn _847(a: String, b: &'static str) -> q::HubError { q::HubError::Address { address: a, reason: b } }
#[cfg(default_features)] fn _848(a: String, b: u16, c: u64) -> q::HubError { q::HubError::Busy { host: a, status: b, seconds: c } }
#[cfg(default_features)] fn _849() -> [q::HubError; 1] { [q::HubError::Cancelled] }
#[cfg(default_features)] fn _850(a: String, b: &'static str) -> q::HubError { q::HubError::Corrupt { file: a, property: b } }
#[cfg(default_features)] fn _851(a: String, b: u16) -> q::HubError { q::HubError::Denied { repo: a, status: b } }
#[cfg(default_features)] fn _852(a: Box<q::FileError>) -> q::HubError { q::HubError::File(a) }
#[cfg(default_features)] fn _853(a: String, b: String) -> q::HubError { q::HubError::Gated { repo: a, page: b } }
#[cfg(default_features)] fn _854(a: String, b: String) -> q::HubError { q::HubError::Malformed { repo: a, reason: b } }
#[cfg(default_features)] fn _855(a: String, b: String) -> q::HubError { q::HubError::MissingFile { repo: a, name: b } }
#[cfg(default_features)] fn _856(a: String, b: String) -> q::HubError { q::HubError::NoRevision { repo: a, revision: b } }
#[cfg(default_features)] fn _857(a: String) -> q::HubError { q::HubError::NotFound { repo: a } }
#[cfg(default_features)] fn _858(a: String) -> q::HubError { q::HubError::Offline { repo: a } }
#[cfg(default_features)] fn _859(a: &'static str, b: String) -> q::HubError { q::HubError::Setting { variable: a, reason: b } }
#[cfg(default_features)] fn _860(a: String, b: u16, c: String) -> q::HubError { q::HubError::Status { host: a, status: b, what: c } }
#[cfg(default_features)] fn _861(a: String, b: String) -> q::HubError { q::HubError::Unreachable { host: a, reason: b } }
#[cfg(default_features)] fn _862() -> q::HubSettings { <q::HubSettings>::from_env() }
#[cfg(default_features)] fn _863(a: &mut q::HubSettings) -> (*mut String, *mut Option<String>, *mut bool, *mut std::time::Duration, *mut Option<std::path::PathBuf>) { (&raw mut a.endpoint, &raw mut a.token, &raw mut a.offline, &raw mut a.timeout, &raw mut a.shared_cache) }
#[cfg(default_features)] fn _864(a: q::HubSettings) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe { a }
#[cfg(default_features)] fn _865(a: q::HubSettings, b: String) -> q::HubSettings { method!(q::HubSettings, endpoint(a, b)) }
#[cfg(default_features)] fn _866(a: q::HubSettings, b: String) -> q::HubSettings { method!(q::HubSettings, token(a, b)) }
#[cfg(default_features)] fn _867(a: q::HubSettings, b: bool) -> q::HubSettings { method!(q::HubSettings, offline(a, b)) }
#[cfg(default_features)] fn _868(a: q::HubSettings, b: std::path::PathBuf) -> q::HubSettings { method!(q::HubSettings, shared_cache(a, b)) }
#[cfg(default_features)] fn _869(a: q::HubSettings, b: std::time::Duration) -> q::HubSettings { method!(q::HubSettings, timeout(a, b)) }
#[cfg(default_features)] fn _870(a: q::ImportError) -> impl From<q::FileError> + From<q::HubError> + From<q::QuantizeError> + From<q::UnknownRecipe> + Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display { a }
#[cfg(default_features)] fn _871(a: q::HubError) -> q::ImportError { q::ImportError::Hub(a) }
#[cfg(default_features)] fn _872<'a>(a: &mut q::ImportOptions<'a>) -> (*mut Option<std::path::PathBuf>, *mut q::HubSettings, *mut q::PoolOptions, *mut Option<&'a str>, *mut Option<&'a (dyn Fn(q::ImportProgress<'_>) -> std::ops::ControlFlow<()> + Sync)>) { (&raw mut a.cache, &raw mut a.hub, &raw mut a.pool, &raw mut a.calibration, &raw mut a.progress) }
#[cfg(default_features)] fn _873<'a>(a: q::ImportOptions<'a>, b: q::HubSettings) -> q::ImportOptions<'a> { method!(q::ImportOptions<'a>, hub(a, b)) }
