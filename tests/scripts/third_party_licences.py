"""Prints the notices of the crates that the wheel, the npm package and the C library link.

python3 tests/scripts/third_party_licences.py >LICENSE-THIRD-PARTY
"""

import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

DESKTOPS = ["x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
# The folder of each package that is shipped as a binary, and the targets that it is built for.
SHIPPED = {"runtime/python": DESKTOPS, "runtime/c": DESKTOPS, "runtime/web": ["wasm32-unknown-unknown"]}

NOTICE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE)(?!.*\.rs$)", re.IGNORECASE)
APACHE = re.compile(r"\s*Apache License\s+Version 2\.0")

HEADER = """\
quernel's Python package, JavaScript package and C library each hold some of
the Rust crates below, and Rust's standard library (MIT OR Apache-2.0). Where
a crate offers Apache-2.0 it is taken under that, whose text is LICENSE-APACHE.
All other terms follow the list. Written by third_party_licences.py.
"""


def cargo(folder: str, *words: str) -> str:
    return subprocess.check_output(["cargo", *words, "-q", "--locked"], cwd=ROOT / folder, text=True)


def linked(folder: str, targets: list[str]) -> Iterator[Any]:
    options = ["--edges=normal,no-proc-macro", "--prefix=none", *(f"--target={name}" for name in targets)]
    used = {tuple(line.split()[:2]) for line in cargo(folder, "tree", *options).splitlines()}
    for package in json.loads(cargo(folder, "metadata", "--format-version=1"))["packages"]:
        if package["source"] and (package["name"], f"v{package['version']}") in used:
            yield package


def notices(package: Any) -> list[str]:
    """Its terms other than Apache-2.0. Those in its subfolders cover data or code of others, such as Unicode's."""
    folder, licence = Path(package["manifest_path"]).parent, package["license"]
    is_apache = "Apache-2.0" in licence and " AND " not in licence
    texts = []
    for path in sorted(folder.rglob("*")):
        is_other_choice = is_apache and path.parent == folder and not path.name.upper().startswith("NOTICE")
        if NOTICE.match(path.name) and path.is_file() and not is_other_choice:
            texts.append("\n".join(line.rstrip() for line in path.read_text("utf-8").splitlines()).strip("\n"))
    if not texts and not is_apache:
        sys.exit(f"{package['name']} is under {licence}, but has no file that says so")
    return [text for text in texts if not APACHE.match(text)]


def main() -> None:
    packages = [package for folder, targets in SHIPPED.items() for package in linked(folder, targets)]
    users: dict[str, set[str]] = {}
    for package in sorted(packages, key=lambda package: (package["name"], package["version"])):
        for text in notices(package):
            users.setdefault(text, set()).add(package["name"])
    print(HEADER)
    print(*sorted({f"{package['name']}: {package['license']}" for package in packages}), sep="\n")
    for text, names in users.items():
        print(f"\n{'=' * 79}\n{textwrap.fill(', '.join(sorted(names)), 79)}\n{'=' * 79}\n\n{text}")


if __name__ == "__main__":
    main()
