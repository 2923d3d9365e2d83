//! Compares the `dequantize_row_*` functions of a shared library with quernel's decoders.
//!
//! `QUERNEL_LIBRARY` is its path. `QUERNEL_COMPARE` may name the only formats to compare, as in `q4_0,q6_k`.
#![no_main]

use std::error::Error;
use std::ffi::c_void;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{env, process, ptr};

use libfuzzer_sys::fuzz_target;
use libloading::Library;
use quernel_blocks::{Allowed, Blocks, TensorType, formats};

const ALLOWED: Allowed = Allowed { nan_payloads: true, sign_of_zero: false, invalid_scales: false };

type Decoder = unsafe extern "C" fn(blocks: *const u8, out: *mut f32, count: i64);

static OTHER: LazyLock<Other> = LazyLock::new(|| {
    Other::load().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        process::exit(2)
    })
});

fuzz_target!(init: LazyLock::force(&OTHER), |input: &[u8]| {
    let blocks = Blocks::generate(&OTHER.formats, input).unwrap();
    let decoder = decoder_in(&OTHER.library, blocks.ty()).unwrap();
    // SAFETY: `bytes` is whole blocks of the function's format, and `out` has room for their values.
    let decode = |bytes: &[u8], out: &mut [f32]| unsafe {
        decoder(bytes.as_ptr(), out.as_mut_ptr(), out.len() as i64);
    };
    blocks.compare(ALLOWED, decode).unwrap();
});

/// The library, and the formats to compare. It has a function for each.
struct Other {
    library: Library,
    formats: Vec<TensorType>,
}

impl Other {
    fn load() -> Result<Self, String> {
        let path = env::var_os("QUERNEL_LIBRARY").filter(|path| !path.is_empty());
        let path =
            path.ok_or("set QUERNEL_LIBRARY to the path of a shared library, such as libggml-base.so")?;
        // The system would search for a bare name, and might find another library than the one that is meant.
        let path = Path::new(".").join(path);
        // SAFETY: whoever names the library vouches for what it runs as it is loaded.
        let library = unsafe { Library::new(&path) }
            .map_err(|error| format!("cannot load QUERNEL_LIBRARY: {}", error.source().unwrap_or(&error)))?;
        let path = path.display();

        let has = |ty: &TensorType| decoder_in(&library, *ty).is_some();
        let named = named_formats()?;
        if let Some(&ty) = named.iter().find(|ty| !has(ty)) {
            return Err(format!(
                "QUERNEL_COMPARE names {ty}, but {path} does not export {}",
                function_name(ty)
            ));
        }
        let (found, missing): (Vec<_>, Vec<_>) = formats().partition(has);
        if found.is_empty() {
            return Err(format!(
                "{path} exports no function such as dequantize_row_q4_0 or dequantize_row_q4_K"
            ));
        }
        let compared = if named.is_empty() { found } else { named };
        let unknown =
            TensorType::ALL.iter().copied().filter(|ty| has(ty) && !formats().any(|known| known == *ty));
        eprintln!("Comparing with {path}: {}", list(compared.iter().copied()));
        eprintln!("Not in the library: {}", list(missing));
        eprintln!("Not in quernel: {}", list(unknown));
        initialize_ggml(&library);
        Ok(Self { library, formats: compared })
    }
}

fn named_formats() -> Result<Vec<TensorType>, String> {
    let format = |name: &str| {
        formats().find(|ty| ty.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!("QUERNEL_COMPARE names the unknown format {name:?}; the formats are {}", list(formats()))
        })
    };
    let names = env::var_os("QUERNEL_COMPARE").unwrap_or_default();
    names.to_string_lossy().split(',').map(str::trim).filter(|name| !name.is_empty()).map(format).collect()
}

fn list(types: impl IntoIterator<Item = TensorType>) -> String {
    let names: Vec<_> = types.into_iter().map(TensorType::name).collect();
    if names.is_empty() { "none".into() } else { names.join(" ") }
}

/// ggml's name for the decoder of a format.
fn function_name(ty: TensorType) -> String {
    match ty {
        TensorType::F16 => "ggml_fp16_to_fp32_row".into(),
        TensorType::BF16 => "ggml_bf16_to_fp32_row".into(),
        _ => format!("dequantize_row_{}", ty.name().to_lowercase().replace("_k", "_K")),
    }
}

fn decoder_in(library: &Library, ty: TensorType) -> Option<Decoder> {
    // SAFETY: a function of this name has ggml's signature, and the library is never unloaded once it is in use.
    unsafe { library.get::<Decoder>(function_name(ty).as_str()) }.ok().map(|symbol| *symbol)
}

/// Some versions of ggml read each f16 from a table, which is empty until a context has been made.
fn initialize_ggml(library: &Library) {
    #[repr(C)]
    struct Parameters {
        bytes: usize,
        buffer: *mut c_void,
        no_alloc: bool,
    }
    /// Keeps the context within reach, or a sanitizer would call it a leak.
    static CONTEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: this is the signature of `ggml_init`, which allocates for itself when it is given no buffer.
    unsafe {
        if let Ok(init) = library.get::<unsafe extern "C" fn(Parameters) -> *mut c_void>("ggml_init") {
            CONTEXT.store(init(Parameters { bytes: 1024, buffer: ptr::null_mut(), no_alloc: true }), Relaxed);
        }
    }
}
