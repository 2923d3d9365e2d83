"""Checks that the names of every release still work, or records those of a new one in tests/released."""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Protocol

import cargo_features
import command
import crates
import headers
import javascript_package
import python_package
import routes
from support import ROOT, TODAY, Failure, Tree, run

RECORDS = ROOT / "tests/released"


class Surface(Protocol):
    """Something that programs are written against."""

    @property
    def FILE(self) -> str: ...

    def record(self, tree: Tree) -> str | None:
        """The record of a release, or nothing if it lacks this surface."""

    def check(self, tree: Tree, record: Path) -> None: ...


SURFACES: dict[str, Surface] = {
    "crates": crates,
    "features": cargo_features,
    "command": command,
    "kernels": headers.KERNELS,
    "c": headers.MODELS,
    "routes": routes,
    "python": python_package,
    "javascript": javascript_package,
}


def check(folders: list[Path], names: list[str]) -> None:
    if unrecorded := [name for name in names if not any((it / SURFACES[name].FILE).exists() for it in folders)]:
        raise Failure(f"no release has a record of: {', '.join(unrecorded)}")
    broken = []
    for folder in folders:
        if strays := {file.name for file in folder.iterdir()} - {it.FILE for it in SURFACES.values()}:
            raise Failure(f"nothing checks {', '.join(sorted(strays))} in {folder}")
        for surface in (SURFACES[name] for name in names):
            record = folder / surface.FILE
            try:
                if record.exists():
                    surface.check(TODAY, record)
            except Failure as failure:
                broken.append(f"{record.relative_to(ROOT)}: {failure}")
    if broken:
        raise Failure("\n\n".join(broken))


def unpack(revision: str) -> Tree:
    commit = run("git", "rev-parse", "--verify", f"{revision}^{{commit}}")[:12]
    scratch = TODAY.target / "released" / commit
    tree = Tree(scratch / "source", scratch / "target")
    shutil.rmtree(tree.source, ignore_errors=True)
    tree.source.mkdir(parents=True)
    tree.target.mkdir(exist_ok=True)
    run("git", "archive", f"--output={scratch}/source.tar", commit)
    run("tar", "-xf", scratch / "source.tar", cwd=tree.source)
    return tree


def record(name: str, revision: str) -> None:
    folder = RECORDS / name
    if folder.exists():
        raise Failure(f"{name} is recorded already")
    tree = unpack(revision)
    files = {surface.FILE: text for surface in SURFACES.values() if (text := surface.record(tree))}
    folder.mkdir(parents=True)
    for file, text in files.items():
        (folder / file).write_text(text)
    print(f"released: wrote {', '.join(files)} in {folder.relative_to(ROOT)}", flush=True)
    check([folder], [name for name, surface in SURFACES.items() if surface.FILE in files])


def main() -> None:
    parser = argparse.ArgumentParser(prog=".ci/released", description=__doc__)
    verbs = parser.add_subparsers(dest="verb")
    checking = verbs.add_parser("check", help="check one surface; with no verb, all are checked")
    checking.add_argument("surfaces", nargs="+", choices=SURFACES)
    recording = verbs.add_parser("record", help="record a release, and check the working tree against it")
    recording.add_argument("name", help="its version")
    recording.add_argument("commit", nargs="?", default="HEAD")
    arguments = parser.parse_args()
    try:
        if arguments.verb == "record":
            record(arguments.name, arguments.commit)
        else:
            check(sorted(RECORDS.glob("*/")), arguments.surfaces if arguments.verb else [*SURFACES])
    except Failure as failure:
        sys.exit(f"released: {failure}")


if __name__ == "__main__":
    main()
