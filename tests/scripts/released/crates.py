"""The Rust crates: a program that uses all their public items has to compile, with and without features."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from rust_uses import all_uses
from rustdoc import PUBLIC_CRATES, Index
from support import Failure, Tree, listing

FILE = "crates.rs"
GATE = "#[cfg(default_features)]"
PREAMBLE = [
    "#![allow(warnings)]",
    *(f"use {name} as {short};" for name, short in PUBLIC_CRATES.items()),
    "macro_rules! method { ($T:ty, $f:ident $(::<$($G:tt),*>)? ($a:ident $(, $b:ident)*)) => {",
    "    if true { $a.$f $(::<$($G),*>)? ($($b),*) } else { <$T>::$f $(::<$($G),*>)? ($a $(, $b)*) }",
    "} }",
]


def errors(tree: Tree, program: Path, has_defaults: bool) -> dict[int, str]:
    """What the compiler says against each line, counted from 0."""
    options = [] if has_defaults else ["--no-default-features"]
    # The first time is for errors that people can read.
    tree.cargo("check", "-p", "quernel", "--lib", *options)
    messages = tree.cargo("check", "-p", "quernel", "--lib", "--message-format=json", *options)
    artifacts = [it for it in map(json.loads, messages.splitlines()) if it["reason"] == "compiler-artifact"]
    # What is built for the host has a library too.
    libraries = {
        it["target"]["name"]: it["filenames"][0] for it in artifacts if it["filenames"][0].endswith(".rmeta")
    }
    used = {*PUBLIC_CRATES, *re.findall(r"(?<![\w>])::(\w+)", program.read_text())}
    command = ["rustc", "--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=json"]
    command += [
        f"-Ldependency={Path(libraries['quernel']).parent}",
        *["--cfg=default_features"] * has_defaults,
    ]
    command += [f"--extern={name}={libraries[name]}" for name in used & libraries.keys()]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([*command, "--out-dir", folder, program], cwd=tree.source, capture_output=True)
    found: dict[int, str] = {}
    for message in map(json.loads, done.stderr.splitlines()):
        for span in message["spans"]:
            if message["level"] == "error" and span["is_primary"]:
                while span["expansion"]:
                    span = span["expansion"]["span"]
                found.setdefault(
                    span["line_start"] - 1, ": ".join(filter(None, [message["message"], span["label"]]))
                )
    if done.returncode and not found:
        raise Failure(done.stderr.decode())
    return found


def program_of(lines: list[str]) -> str:
    return listing("//", PREAMBLE + [line.replace("fn _", f"fn _{at}", 1) for at, line in enumerate(lines)])


def lines_of(tree: Tree, has_defaults: bool) -> set[str]:
    uses = all_uses(Index(tree, ["default"] * has_defaults))
    lines, guesses = sorted({use.line for use in uses}), {use.line for use in uses if use.is_guess}
    draft = tree.target / FILE
    # Errors of one phase of the compiler can hide those of the next.
    while True:
        draft.write_text(program_of(lines))
        refused = {
            lines[at - 1 - len(PREAMBLE)]: why for at, why in errors(tree, draft, has_defaults).items()
        }
        if not refused:
            return set(lines)
        if wrong := [f"{line}\n  {why}" for line, why in refused.items() if line not in guesses]:
            raise Failure("\n".join(["these uses were written wrongly:", *wrong]))
        lines = [line for line in lines if line not in refused]


def subject(line: str) -> tuple[list[str], str]:
    """Sorts a line among the others about the same item, which its body names, or else its signature."""
    signature, _, body = line.partition("{")
    return re.findall(r"qc?::[\w:]+", body + signature)[:1], line


def record(tree: Tree) -> str:
    bare, full = lines_of(tree, has_defaults=False), lines_of(tree, has_defaults=True)
    # With the features, a line may have more fields or variants. Its shorter form still has to compile then.
    return program_of(
        [*sorted(bare, key=subject), *(f"{GATE} {it}" for it in sorted(full - bare, key=subject))]
    )


def check(tree: Tree, record: Path) -> None:
    lines, broken = record.read_text().splitlines(), []
    for has_defaults in (False, True):
        for at, why in sorted(errors(tree, record, has_defaults).items()):
            broken.append(
                f"line {at + 1}, {'with' if has_defaults else 'without'} default features: {why}\n  {lines[at]}"
            )
    if broken:
        raise Failure("\n".join(broken))
