"""Print the tables of ARM instruction counts in docs/platforms.md, from the assembly of a release build of core.

Run it from the project's root, after `source .ci/toolchain`. A kernel's loop is the innermost one that multiplies
the most bytes. Its count is scaled by their number, so unrolling does not change it.
"""

import argparse
import heapq
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

TARGET = "aarch64-unknown-linux-gnu"
OUT = Path("target/arm-counts")
LEVELS = ["neon", "dotprod", "i8mm"]
# The products of bytes in an instruction.
PRODUCTS = {r"sm(ull|lal)2?\s+v\d+\.8h": 8, r"sdot\s": 16, r"smmla\s": 32}
BRANCH = r"(b|b\.\w+|cbn?z|tbn?z|ret)\b"
TILE = 32 * 8 * 4

Code = list[str]


def compile_core(formats: list[str]) -> dict[str, Code]:
    """The lines of each function, by its name with all type arguments."""
    assembly = OUT.resolve() / "core.s"
    build = f"cargo rustc -q --locked --release -p quernel-core --target {TARGET} --target-dir {OUT} --"
    flags = [f"--emit=asm={assembly}", "-Ccodegen-units=1", "-Csymbol-mangling-version=v0"]
    subprocess.run(build.split() + flags, check=True, env=os.environ | {"QUERNEL_FORMATS": ",".join(formats)})
    text = assembly.read_text()
    bodies = dict(re.findall(r"^(_R\w+):\n(.*?)^\.Lfunc_end", text, re.MULTILINE | re.DOTALL))
    # Functions that compile alike are merged.
    bodies |= {alias: bodies[name] for alias, name in re.findall(r"^(_R\w+) = (_R\w+)", text, re.MULTILINE)}
    names = output(["c++filt", "--no-recurse-limit"], list(bodies)).splitlines()
    return {
        name: [line.strip() for line in body.splitlines() if re.match(r"\.LBB|\s+\w", line)]
        for name, body in zip(names, bodies.values(), strict=True)
    }


def output(command: list[str], lines: Code) -> str:
    text = "\n".join(lines) + "\n"
    return subprocess.run(command, input=text, check=True, capture_output=True, text=True).stdout


def products(code: Code) -> int:
    return sum(count for line in code for pattern, count in PRODUCTS.items() if re.match(pattern, line))


def basic_blocks(code: Code) -> list[Code]:
    blocks: list[Code] = [[]]
    for line in code:
        if blocks[-1] and (line.startswith(".LBB") or re.match(BRANCH, blocks[-1][-1])):
            blocks.append([])
        blocks[-1].append(line)
    return blocks


def shortest_loop(blocks: list[Code], start: int) -> Code:
    """The fewest instructions that lead from a block back to it, if any do."""
    labelled = {block[0].removesuffix(":"): index for index, block in enumerate(blocks)}
    paths: list[tuple[int, int, Code]] = [(0, start, [])]
    seen = set()
    while paths:
        _, index, path = heapq.heappop(paths)
        if index == start and path:
            return [line for line in path if not line.endswith(":")]
        if index in seen or index == len(blocks):
            continue
        seen.add(index)
        path, words = path + blocks[index], blocks[index][-1].split()
        if words[-1] in labelled:
            heapq.heappush(paths, (len(path), labelled[words[-1]], path))
        if words[0] not in ("b", "ret", "brk"):
            heapq.heappush(paths, (len(path), index + 1, path))
    return []


def four_bit_loads(block: Code) -> int:
    """CQ's bit widths share a loop. Of the branches that look codes up, CQ4's loads the most."""
    loads = sum(2 if line.startswith("ldp") else 1 for line in block if re.match(r"ld\w+\s+q", line))
    return loads if any(line.startswith("tbl") for line in block) else 0


def hot_loop(
    functions: dict[str, Code], level: str, *parts: str, by: Callable[[Code], int] = products
) -> Code:
    """The loop of the one function at this level that multiplies bytes and has all `parts` in its name."""
    named = [code for name, code in functions.items() if all(p in name for p in (f"::{level}::<", *parts))]
    (blocks,) = map(basic_blocks, filter(products, named))
    loops = [(shortest_loop(blocks, index), by(block)) for index, block in enumerate(blocks) if by(block)]
    return max(loops, key=lambda found: (products(found[0]), found[1]))[0]


def count(loop: Code, per: int) -> str:
    """Vector instructions for so many products, without loads and stores."""
    vector = [line for line in loop if re.match(r"(?!ld|st)\w+\s.*\b[vqds]\d+\b", line)]
    return f"{len(vector) * per / products(loop):.4g}"


def cycles(mca: str, loop: Code) -> str:
    command = [mca, f"-mtriple={TARGET}", "-mcpu=cortex-x4", "-iterations=1000"]
    (total,) = re.findall(r"Total Cycles:\s+(\d+)", output(command, loop))
    return f" ({int(total) / 1000 * TILE / products(loop):.0f} cycles)"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=["Q8_0", "Q4_0", "Q4_K", "Q6_K", "IQ2_S", "IQ3_S"])
    parser.add_argument("--mca", help="an llvm-mca that knows the Cortex-X4, to add its cycles")
    args = parser.parse_args()
    functions = compile_core([*args.formats, "CQ"])

    layouts = {"file order": "::FileOrder<", "prepacked": "::Prepacked<"}
    columns = [(level, layout) for level in LEVELS[:2] for layout in layouts]
    row("Format", *(f"`{level}`, {layout}" for level, layout in columns))
    print("|---" * 5 + "|")
    for name in args.formats:
        found = [hot_loop(functions, level, layouts[layout], f"::{name}>") for level, layout in columns]
        row(name, *(count(loop, 32) for loop in found))
    cq = hot_loop(functions, "dotprod", "::multiply_panels<", ", 128: usize>", by=four_bit_loads)
    row("CQ4", "", "", "", count(cq, 32))

    print()
    row("Format", *(f"`{level}`" for level in LEVELS))
    print("|---" * 4 + "|")
    for name in args.formats:
        cells = []
        for level in LEVELS:
            loop = hot_loop(functions, level, "::sweep::Sweep<", f"::{name}>")
            cells.append(count(loop, TILE) + (cycles(args.mca, loop) if args.mca and level != "neon" else ""))
        row(name, *cells)


if __name__ == "__main__":
    main()
