"""Write tests/fixtures/cq/: a container with every bit width, and what docs/quantization.md says that it holds.

Its matrices are taken in turn from the tiny llama in CQ4, CQ3, CQ2 and CQ1. The .f32 file has, for each
of their rows, the sum of the weights times their column numbers, from 1.

usage: cq_fixture.py PATH_OF_QUERNEL     (needs numpy and gguf; existing fixtures are never replaced)
"""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

FIXTURES = Path(__file__).parent.parent / "fixtures"
STEM = FIXTURES / "cq" / "version-1"


def indices(words: NDArray[np.uint32], bits: int) -> NDArray[np.uint32]:
    """One row's indices in a block, from its words."""
    if bits != 3:
        fields = words[:, None] >> np.arange(0, 32, bits, dtype=np.uint32) & (2**bits - 1)
        return np.asarray(fields.ravel(), np.uint32)
    nibbles = indices(words, 4).reshape(-1, 3, 8)
    last = sum((nibbles[:, [k]] >> 3) << k for k in range(3))
    return np.asarray(np.concatenate([nibbles & 7, last], axis=1).ravel(), np.uint32)


def decode(record: bytes) -> NDArray[np.float64]:
    magic, _, _, _, rows, columns, _, _, precision, size, _, group = struct.unpack_from("<4s3I4QI2QI", record)
    assert magic == b"QNCQ"
    bits = precision - 2
    halves = np.frombuffer(record, "<f2", 2**bits + 2 * columns, 96).astype(np.float64)
    codebook, scales = halves[: 2**bits], halves[2**bits :][:columns]
    left, right = np.frombuffer(record, np.int8, 2 * group, 96 + 2 * len(halves)).reshape(2, group)
    order = np.frombuffer(record, "<u4", group, 96 + 2 * len(halves) + 2 * group)
    hadamard = np.array([[(-1) ** (i & m).bit_count() for m in range(group)] for i in range(group)])
    rotation = (left[:, None] * hadamard * right)[:, order] / np.sqrt(group)

    blocks = np.frombuffer(record[-size:], np.uint8).reshape(-1, columns // group, 32 + 2 * group * bits)
    weights = np.empty((rows, columns // group, group))
    for row in range(rows):
        for place, block in enumerate(blocks[row // 16]):
            norm, words = block[:32].view("<f2")[row % 16], block[32:].view("<u4")[row % 16 :: 16]
            weights[row, place] = float(norm) * rotation @ codebook[indices(words, bits)]
    return np.asarray(weights.reshape(rows, columns) / scales)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"cq{bits}" for bits in (4, 3, 2, 1)]
        for path in paths:
            subprocess.run([sys.argv[1], "quantize", FIXTURES / "models/llama", path, path.name], check=True)
        readers = [gguf.GGUFReader(path) for path in paths]
        writer = gguf.GGUFWriter(Path(folder) / "mixed", "quernel-cq")
        for key, field in readers[0].fields.items():
            if not key.startswith("GGUF.") and key != "general.architecture":
                writer.add_key_value(key, field.contents(), *field.types)
        sums: list[NDArray[np.float64]] = []
        for place, tensor in enumerate(readers[0].tensors):
            if tensor.tensor_type == gguf.GGMLQuantizationType.I8:
                tensor = readers[len(sums) % 4].tensors[place]
                weights = decode(tensor.data.tobytes())
                sums.append(weights @ np.arange(1, weights.shape[1] + 1))
            writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        with STEM.with_suffix(".gguf").open("xb") as file:
            file.write((Path(folder) / "mixed").read_bytes())
        np.concatenate(sums).astype("<f4").tofile(STEM.with_suffix(".f32"))


if __name__ == "__main__":
    main()
