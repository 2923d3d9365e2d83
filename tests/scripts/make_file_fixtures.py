"""Writes tests/fixtures/files with gguf-py and llama.cpp's splitter.

Usage: make_file_fixtures.py PATH_TO_LLAMA_GGUF_SPLIT
"""

import json
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np

OUT = Path(__file__).resolve().parent.parent / "fixtures" / "files"


def save(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_every_value_type(writer: gguf.GGUFWriter) -> None:
    writer.add_uint8("u8", 255)
    writer.add_int8("i8", -128)
    writer.add_uint16("u16", 65535)
    writer.add_int16("i16", -32768)
    writer.add_uint32("u32", 2**32 - 1)
    writer.add_int32("i32", -(2**31))
    writer.add_uint64("u64", 2**64 - 1)
    writer.add_int64("i64", -(2**63))
    writer.add_float32("f32", 0.5)
    writer.add_float64("f64", 0.1)
    writer.add_bool("bool", True)
    writer.add_string("string", "naïve 日本")
    writer.add_array("integers", [1, -2, 3])
    writer.add_array("floats", [1.5, -2.0])
    writer.add_array("flags", [True, False])
    writer.add_array("strings", ["a", "", "é"])
    writer.add_array("nested", [[1, 2], [3]])


def add_every_tensor_type(writer: gguf.GGUFWriter) -> None:
    random = np.random.default_rng(1)
    for ty, (_, block_bytes) in gguf.GGML_QUANT_SIZES.items():
        # gguf-py gives Q8_1 40 bytes a block; in ggml, which defines the format, it has 36.
        if ty != gguf.GGMLQuantizationType.Q8_1:
            writer.add_tensor(ty.name, random.integers(0, 256, (2, block_bytes), np.uint8), raw_dtype=ty)
    for shape in [(5,), (2, 3, 4), (2, 1, 3, 5)]:
        writer.add_tensor(f"rank{len(shape)}", random.standard_normal(shape, np.float32))


def describe_tensors(path: Path) -> str:
    """One line for each tensor, as gguf-py reads it."""
    lines = (
        json.dumps([t.name, t.tensor_type.name, t.shape.tolist(), int(t.data_offset), int(t.n_bytes)])
        for t in gguf.GGUFReader(path).tensors
    )
    return "[\n" + ",\n".join(lines) + "\n]\n"


def small_model(name: str, architecture: str, tensors: int, big_endian: bool = False) -> gguf.GGUFWriter:
    order = gguf.GGUFEndian.BIG if big_endian else gguf.GGUFEndian.LITTLE
    writer = gguf.GGUFWriter(OUT / f"{name}.gguf", architecture, endianess=order)
    for index in range(tensors):
        writer.add_tensor(f"t{index}", np.arange(3 * (index + 1), dtype=np.float32).reshape(-1, 3) + index)
    return writer


def main() -> None:
    splitter = sys.argv[1]
    OUT.mkdir(exist_ok=True)
    for old in OUT.glob("*.gguf"):
        old.unlink()

    writer = gguf.GGUFWriter(OUT / "everything.gguf", "test")
    writer.add_custom_alignment(64)
    add_every_value_type(writer)
    add_every_tensor_type(writer)
    save(writer)
    (OUT / "everything.json").write_text(describe_tensors(OUT / "everything.gguf"))

    save(small_model("big-endian", "llama", 1, big_endian=True))
    for kind, architecture in [(gguf.GGUFType.ADAPTER, "llama"), (gguf.GGUFType.MMPROJ, "clip")]:
        writer = small_model(kind, architecture, 1)
        writer.add_type(kind)
        save(writer)

    save(small_model("whole", "llama", 5))
    split = [splitter, "--split", "--split-max-tensors"]
    subprocess.run([*split, "2", "whole.gguf", "split"], cwd=OUT, check=True)
    subprocess.run([*split, "5", "--no-tensor-first-split", "whole.gguf", "bare"], cwd=OUT, check=True)
    subprocess.run([splitter, "--merge", "split-00001-of-00003.gguf", "merged.gguf"], cwd=OUT, check=True)


if __name__ == "__main__":
    main()
