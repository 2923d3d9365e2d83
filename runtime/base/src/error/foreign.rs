//! The kinds of file that are mistaken for a model.

use core::fmt;

/// What was given in place of a language model in GGUF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ForeignFile {
    /// A folder.
    Folder,
    /// A pipe, socket or device.
    Stream,
    /// A file of no bytes.
    Empty,
    /// A file that starts with zeros, as an unfinished preallocated download does.
    Zeros,
    /// The few lines that Git LFS leaves in place of a large file.
    LfsPointer,
    /// An HTML or XML page.
    WebPage,
    /// JSON, such as a model's configuration or a server's error.
    Json,
    /// Other text.
    Text,
    /// GGML, GGMF, GGJT, or version 1 of GGUF.
    OldGgml,
    /// GGUF of an unknown version.
    Version(u32),
    /// GGUF for big-endian machines.
    BigEndian,
    /// A safetensors file.
    Safetensors,
    /// A zip archive, which a PyTorch checkpoint also is.
    Zip,
    /// A gzip, zstd, xz or tar archive.
    Archive,
    /// A LoRA adapter in GGUF.
    LoraAdapter,
    /// A vision or audio projector in GGUF.
    Projector,
    /// An importance matrix or a control vector in GGUF.
    Accessory,
    /// None of the others.
    Unknown,
}

/// What the file is and what to do next, to follow "this file is".
impl fmt::Display for ForeignFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Folder => "a folder, not a file; name the model file in it",
            Self::Stream => "a pipe or device, which cannot be mapped; save the model to a file first",
            Self::Empty => "empty; download it again",
            Self::Zeros => "all zeros at its start, like an unfinished download; finish or repeat the download",
            Self::LfsPointer => "a Git LFS pointer, not the model; run `git lfs pull` in its repository",
            Self::WebPage => {
                "an HTML or XML page, not a model; download the file itself (on Hugging Face its address has \
                 /resolve/ in place of /blob/), logging in if it is gated"
            }
            Self::Json => {
                "JSON, not a model; if it is a model's configuration, name its folder, and if it came from a \
                 download, read it for the server's error"
            }
            Self::Text => "text, not a model; if it came from a download, read it for the server's error",
            Self::OldGgml => {
                "in an old GGML format from before GGUF version 2; get a current GGUF file, or convert the \
                 original weights"
            }
            Self::Version(version) => {
                return write!(
                    f,
                    "GGUF version {version}, but only 2 and 3 are known; download it again, or update quernel"
                );
            }
            Self::BigEndian => {
                "a big-endian GGUF file; get the little-endian one, or convert it with `gguf-convert-endian`"
            }
            Self::Safetensors => {
                "a safetensors file, not GGUF; name the folder that holds it with config.json and tokenizer.json"
            }
            Self::Zip => {
                "a zip archive or PyTorch checkpoint, not GGUF; unpack it, or get the model as GGUF or safetensors"
            }
            Self::Archive => "a compressed or tar archive, not GGUF; unpack it first",
            Self::LoraAdapter => {
                "a LoRA adapter, not a whole model; merge it into its base model, as `llama-export-lora` does"
            }
            Self::Projector => {
                "a vision or audio projector (mmproj), not a language model; use the model file that comes with it"
            }
            Self::Accessory => {
                "an importance matrix or control vector, not a model; use the model file that it was made for"
            }
            Self::Unknown => "not a GGUF file; name a .gguf file or a Hugging Face model folder",
        })
    }
}
