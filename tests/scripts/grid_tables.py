"""Writes the grids of the IQ1, IQ2 and IQ3 formats, as gguf-py holds them, to the core's source.

Needs `pip install gguf`.
"""

import textwrap
from pathlib import Path

from gguf import quants

OUT = Path(__file__).resolve().parents[2] / "core/src/format/grid/tables.rs"

HEADER = """\
//! The grids that define the IQ1, IQ2 and IQ3 formats. Written by `tests/scripts/grid_tables.py`.
//!
//! They come from gguf-py, a part of llama.cpp. Copyright (c) 2023-2026 The ggml authors, under the MIT licence.
//! Its text is this crate's `LICENSE-GGML`, which has to go with every copy of them.
"""

# Each set of levels, and the grids that index it, with the format in which gguf-py keeps each.
FAMILIES = {
    "IQ1": {"IQ1": quants.IQ1_S},
    "IQ2": {"IQ2_XXS": quants.IQ2_XXS, "IQ2_XS": quants.IQ2_XS, "IQ2_S": quants.IQ2_S},
    "IQ3_XXS": {"IQ3_XXS": quants.IQ3_XXS},
    "IQ3_S": {"IQ3_S": quants.IQ3_S},
}


def position(value: int) -> int:
    """The lowest bit of a value in its point: see `position` in the grid module."""
    return value % 2 * 8 + value // 2 % 2 * 4 + value // 4 * 2


def grid_source(name: str, family: str, points: list[list[float]], levels: list[int]) -> str:
    values = len(points[0])
    bits = 16 // values
    words = [sum(levels.index(int(v)) << position(i) for i, v in enumerate(point)) for point in points]
    body = " ".join(f"{word:#06x}," for word in words)
    return (
        f"\n/// Points of {values} indices into [`{family}_LEVELS`], of {bits} bits each.\n"
        f"#[rustfmt::skip]\npub(crate) static {name}_GRID: [u16; {len(words)}] = [\n"
        f"{textwrap.fill(body, 110, initial_indent='    ', subsequent_indent='    ')}\n];\n"
    )


def main() -> None:
    source = HEADER
    for family, grids in FAMILIES.items():
        (levels,) = {kind.grid_map for kind in grids.values()}
        source += f"\n/// The levels of {family}.\n"
        source += f"pub(crate) const {family}_LEVELS: [i8; {len(levels)}] = {list(levels)};\n"
        for name, kind in grids.items():
            kind.init_grid()
            source += grid_source(name, family, kind.grid.reshape(kind.grid_shape).tolist(), list(levels))
    OUT.write_text(source)


if __name__ == "__main__":
    main()
