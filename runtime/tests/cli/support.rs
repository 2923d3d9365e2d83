//! Running the command in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use quernel::{GgufWriter, ImportOptions, Metadata, ModelFile, Recipe, quantize};
use serde_json::Value;
use tempfile::TempDir;

pub const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "lfm2", "gemma4"];

pub fn fixture(name: &str) -> String {
    format!("{}/../tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn read_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// The counts that each turn reports as evaluated and as reused.
pub fn prompt_counts(stderr: &str) -> Vec<[usize; 2]> {
    let counts = |line: &str| {
        let words: Vec<_> = line.strip_prefix("prompt: ")?.split(' ').collect();
        Some([words[0], words[2]].map(|word| word.parse().unwrap()))
    };
    stderr.lines().filter_map(counts).collect()
}

pub fn floats(bytes: &[u8]) -> Vec<f32> {
    let (floats, rest) = bytes.as_chunks();
    assert!(rest.is_empty());
    floats.iter().copied().map(f32::from_le_bytes).collect()
}

/// A working folder that holds `m.gguf`. The hub is switched off.
pub struct Desk(TempDir);

impl Desk {
    pub fn with(architecture: &str) -> Self {
        let desk = Self(TempDir::new().unwrap());
        let checkpoint = fixture(&format!("models/{architecture}"));
        quantize(checkpoint, desk.path().join("m.gguf"), Recipe::F16, &ImportOptions::default()).unwrap();
        desk
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path().join(name)).unwrap()
    }

    /// Copies a file with the first occurrence of some bytes overwritten.
    pub fn patch(&self, from: &str, to: &str, old: &[u8], new: &[u8]) {
        let mut bytes = self.read(from);
        let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[start..][..new.len()].copy_from_slice(new);
        self.write(to, bytes);
    }

    /// Copies `m.gguf` with other keys.
    pub fn edit(&self, to: &str, edit: impl FnOnce(&mut Metadata)) {
        let file = ModelFile::from_bytes(self.read("m.gguf")).unwrap();
        let mut metadata = Metadata::from(&file);
        edit(&mut metadata);
        let tensors = file.tensors().iter().map(|tensor| (tensor.name(), tensor.ty(), tensor.dims()));
        let mut writer = GgufWriter::new(Vec::new(), &metadata, tensors).unwrap();
        file.tensors().iter().for_each(|tensor| writer.write_data(tensor.data()).unwrap());
        self.write(to, writer.finish().unwrap());
    }

    /// Copies a file with a NaN at the start of the block at `offset` in a tensor.
    pub fn poison(&self, from: &str, to: &str, tensor: &str, offset: usize) {
        let file = ModelFile::from_bytes(self.read(from)).unwrap();
        self.patch(from, to, &file.tensor(tensor).unwrap().data()[offset..][..16], &[0xff; 2]);
    }

    /// `line` is split at spaces; `more` is not.
    pub fn command(&self, line: &str, more: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_quernel"));
        command.args(line.split_whitespace()).args(more).current_dir(self.path());
        command
            .env("HF_HUB_OFFLINE", "1")
            .env("HF_HOME", self.path())
            .env("QUERNEL_CACHE", self.path().join("cache"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.run_with(line, &[], b"")
    }

    pub fn run_with(&self, line: &str, more: &[&str], input: &[u8]) -> Ran {
        let pipe = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let mut child = self.command(line, more).stdin(pipe).spawn().unwrap();
        // The command may end without reading.
        let _ = child.stdin.take().map(|mut pipe| pipe.write_all(input));
        Ran::wait_for(child)
    }

    /// Writes `input` again and again, until the command stops reading.
    pub fn run_with_endless(&self, line: &str, input: &[u8]) -> Ran {
        let mut child = self.command(line, &[]).spawn().unwrap();
        let (mut pipe, input) = (child.stdin.take().unwrap(), input.repeat(1000));
        while pipe.write_all(&input).is_ok() {}
        Ran::wait_for(child)
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ran {
    pub fn wait_for(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(!stderr.contains(|c: char| c.is_control() && c != '\n'), "{stderr:?}");
        Self { status: output.status.code(), stdout: output.stdout, stderr }
    }

    /// The tokens in each turn's prompt.
    pub fn prompt_lengths(&self) -> Vec<usize> {
        prompt_counts(&self.stderr).iter().map(|counts| counts.iter().sum()).collect()
    }

    /// The results of a command that succeeded.
    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        &self.stdout
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        str::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.text()).unwrap()
    }

    /// Checks for this status, and for one message that holds `phrase`.
    #[track_caller]
    pub fn assert_fails(&self, status: i32, phrase: &str) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(self.stderr.contains(phrase), "{phrase:?} in: {}", self.stderr);
        assert_eq!(self.stderr.matches("error: ").count(), 1, "{}", self.stderr);
    }
}
