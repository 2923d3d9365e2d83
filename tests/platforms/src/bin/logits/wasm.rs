//! What the program needs from an operating system, supplied by `run.mjs`.
#![allow(unsafe_code)]

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Stages the arguments, one to a line, and returns their length.
    safe fn stage_arguments() -> usize;
    /// Stages a file, and returns its length.
    fn stage_file(path: *const u8, len: usize) -> usize;
    fn copy_staged(to: *mut u8, len: usize);
    fn write_line(stream: u32, text: *const u8, len: usize);
    #[link_name = "seconds"]
    safe fn read_clock() -> f64;
}

fn staged(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    // SAFETY: the host writes at most `len` bytes.
    unsafe { copy_staged(bytes.as_mut_ptr(), len) };
    bytes
}

pub fn arguments() -> Vec<String> {
    String::from_utf8_lossy(&staged(stage_arguments())).lines().map(String::from).collect()
}

pub fn read(path: &str) -> std::io::Result<Vec<u8>> {
    // SAFETY: the host only reads the path.
    Ok(staged(unsafe { stage_file(path.as_ptr(), path.len()) }))
}

fn write(stream: u32, line: &str) {
    // SAFETY: the host only reads the line.
    unsafe { write_line(stream, line.as_ptr(), line.len()) }
}

pub fn print(line: &str) {
    write(1, line);
}

pub fn report(line: &str) {
    write(2, line);
}

pub fn seconds() -> f64 {
    read_clock()
}
