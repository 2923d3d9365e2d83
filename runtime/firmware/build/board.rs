//! Where each board has its flash and its RAM, and how the RAM is shared out.

use std::{env, fmt};

use crate::Result;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// No kernel recurses, so this does not depend on the model's size.
const STACK: u64 = 48 * KIB;
/// The linker fails if there are more.
const STATICS: u64 = 256;

struct Region {
    origin: u64,
    len: u64,
}

pub struct Board {
    flash: Region,
    ram: Region,
    /// What its start-up crate wants of `memory.x`, beside the regions.
    script: &'static str,
}

/// QEMU's `mps3-an547`. Its DDR stands in for both memories, so that real models fit.
const CORTEX_M: Board = Board {
    flash: Region { origin: 0x6000_0000, len: 1536 * MIB },
    ram: Region { origin: 0xc000_0000, len: 512 * MIB },
    script: "
        /* The CPU starts from address 0. Leave this out if the flash is there. */
        MEMORY { BOOT : ORIGIN = 0, LENGTH = 8 }
        SECTIONS { .boot : { LONG(_stack_start) LONG(Reset | 1) } > BOOT }",
};

/// QEMU's `virt`, likewise. QEMU puts a device tree between the two.
const RISC_V: Board = Board {
    flash: Region { origin: 0x8000_0000, len: 1022 * MIB },
    ram: Region { origin: 0xc000_0000, len: 512 * MIB },
    script: r#"
        REGION_ALIAS("REGION_TEXT", FLASH);
        REGION_ALIAS("REGION_RODATA", FLASH);
        REGION_ALIAS("REGION_STACK", STACK);
        REGION_ALIAS("REGION_DATA", RAM);
        REGION_ALIAS("REGION_BSS", RAM);
        REGION_ALIAS("REGION_HEAP", RAM);"#,
};

impl Board {
    pub fn of_target() -> Result<Self> {
        match env::var("CARGO_CFG_TARGET_ARCH")?.as_str() {
            "arm" => Ok(CORTEX_M),
            "riscv32" => Ok(RISC_V),
            other => Err(format!(
                "there is no board for {other}; build in runtime/firmware, for Cortex-M or RISC-V"
            )
            .into()),
        }
    }

    /// Refuses a model that is larger than the flash, or takes more `ram` than the board has or `limit` allows.
    pub fn check_fits(&self, model_bytes: usize, ram: Ram, limit: Option<u64>) -> Result {
        let (flash, available) = (self.flash.len, self.ram.len.min(limit.unwrap_or(u64::MAX)));
        if model_bytes as u64 > flash {
            return Err(format!("the model has {model_bytes} bytes, but the flash only {flash}").into());
        }
        if ram.total() > available {
            let advice = "choose a smaller model, a shorter prompt or a lower QUERNEL_MAX_TOKENS";
            let needed = ram.total();
            return Err(
                format!("the firmware needs {needed} bytes of RAM, but has {available}; {advice}").into()
            );
        }
        Ok(())
    }

    /// The linker is given just `ram`, so a run shows that it is enough. The stack comes first, where an overflow
    /// cannot reach the rest.
    pub fn memory_script(&self, ram: Ram) -> String {
        let Self { flash: Region { origin: flash, len: flash_len }, ram: Region { origin, .. }, script } =
            self;
        format!(
            "MEMORY {{
                FLASH : ORIGIN = {flash:#x}, LENGTH = {flash_len}
                STACK : ORIGIN = {origin:#x}, LENGTH = {STACK}
                RAM : ORIGIN = ORIGIN(STACK) + LENGTH(STACK), LENGTH = {STATICS}
            }}
            _stack_end = ORIGIN(STACK);
            _stack_start = ORIGIN(RAM);
            _heap_start = ORIGIN(RAM) + LENGTH(RAM);
            _heap_end = _heap_start + {};
            {script}\n",
            ram.heap
        )
    }
}

/// All the RAM that the firmware takes.
#[derive(Clone, Copy)]
pub struct Ram {
    heap: u64,
}

impl Ram {
    pub fn with_heap(heap: u64) -> Self {
        Self { heap }
    }

    fn total(self) -> u64 {
        STACK + STATICS + self.heap
    }
}

impl fmt::Display for Ram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} bytes of RAM: {} of heap, {STACK} of stack and {STATICS} of statics",
            self.total(),
            self.heap
        )
    }
}
