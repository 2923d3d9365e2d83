"""Writes random blocks of every format, with gguf-py's values for them, to tests/fixtures/formats.

A file, named after its type, holds the blocks and then their values as little-endian f32.
Needs `pip install gguf`. `format_blocks.py FOLDER VALUES` writes a larger set somewhere else.
"""

import sys
from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/formats"

TYPES = """F32 F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4 TQ1_0 TQ2_0
IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ3_XXS IQ3_S Q1_0 Q2_0 NVFP4"""


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else FIXTURES
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 1024
    folder.mkdir(parents=True, exist_ok=True)
    for name in TYPES.split():
        kind = GGMLQuantizationType[name]
        block_values, block_bytes = GGML_QUANT_SIZES[kind]
        shape = (count // block_values, block_bytes)
        blocks = np.random.default_rng(int(kind)).integers(0, 256, shape, dtype=np.uint8)
        if name == "MXFP4":
            blocks[:4, 0] = [0, 1, 2, 255]  # The exponents at the edges of f32's range.
        if name == "NVFP4":
            blocks[:2, :4] = [[0, 1, 7, 8], [0x7E, 0x7F, 0x80, 0xFF]]  # Subnormals, and bytes that are no number.
        with np.errstate(all="ignore"):
            values = quants.dequantize(blocks, kind)
        (folder / f"{name}.bin").write_bytes(blocks.tobytes() + values.astype("<f4").tobytes())


if __name__ == "__main__":
    main()
