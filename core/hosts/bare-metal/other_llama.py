"""Write a Llama with random weights that differs from model.gguf in every way that the example has to follow.

Its feed-forward network is wider than its stream, and wider than one span of activations. It has three layers,
heads that do not add up to its width, a tied head, and neither a base nor divisors for RoPE. One matrix is F32.

usage: other_llama.py OUT.gguf
"""

import random
import struct
import sys
from pathlib import Path

LAYERS, WIDTH, HIDDEN, HEADS, KV_HEADS, HEAD_SIZE, VOCABULARY = 3, 32, 288, 4, 1, 24, 200
F32, Q8_0 = 0, 8
ALIGNMENT = 32

generator = random.Random(1)


def string(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % ALIGNMENT)


def weights(kind: int, count: int) -> bytes:
    if kind == F32:
        return struct.pack(f"<{count}f", *(generator.uniform(-1, 1) for _ in range(count)))
    return b"".join(struct.pack("<e", 0.003) + generator.randbytes(32) for _ in range(count // 32))


def keys() -> list[bytes]:
    counts = {
        "block_count": LAYERS,
        "context_length": 256,
        "embedding_length": WIDTH,
        "attention.head_count": HEADS,
        "attention.head_count_kv": KV_HEADS,
        "attention.key_length": HEAD_SIZE,
    }
    return [
        string("general.architecture") + struct.pack("<I", 8) + string("llama"),
        string("llama.attention.layer_norm_rms_epsilon") + struct.pack("<If", 6, 1e-5),
        *(string(f"llama.{key}") + struct.pack("<II", 4, count) for key, count in counts.items()),
    ]


def tensors() -> list[tuple[str, int, int, int]]:
    """Each one's name, type, rows and columns."""
    found = [("token_embd", Q8_0, VOCABULARY, WIDTH), ("output_norm", F32, 1, WIDTH)]
    for layer in range(LAYERS):
        found += [
            (f"blk.{layer}.attn_norm", F32, 1, WIDTH),
            (f"blk.{layer}.attn_q", Q8_0, HEADS * HEAD_SIZE, WIDTH),
            (f"blk.{layer}.attn_k", Q8_0, KV_HEADS * HEAD_SIZE, WIDTH),
            (f"blk.{layer}.attn_v", Q8_0, KV_HEADS * HEAD_SIZE, WIDTH),
            (f"blk.{layer}.attn_output", Q8_0, WIDTH, HEADS * HEAD_SIZE),
            (f"blk.{layer}.ffn_norm", F32, 1, WIDTH),
            (f"blk.{layer}.ffn_gate", Q8_0, HIDDEN, WIDTH),
            (f"blk.{layer}.ffn_up", Q8_0, HIDDEN, WIDTH),
            (f"blk.{layer}.ffn_down", F32 if layer == 1 else Q8_0, WIDTH, HIDDEN),
        ]
    return found


def main() -> None:
    header, data = b"GGUF" + struct.pack("<IQQ", 3, len(tensors()), len(keys())) + b"".join(keys()), b""
    for name, kind, rows, columns in tensors():
        dims = [columns] if rows == 1 else [columns, rows]
        header += string(f"{name}.weight") + struct.pack(f"<I{len(dims)}QIQ", len(dims), *dims, kind, len(data))
        data += padded(weights(kind, rows * columns))
    Path(sys.argv[1]).write_bytes(padded(header) + data)


if __name__ == "__main__":
    main()
