"""The command: lines that use each of its subcommands, flags and named values have to parse."""

import shutil
from pathlib import Path

from support import ROOT, Failure, Tree, listing

FILE = "command.txt"
MODULE = Path("runtime/src/bin/quernel/released.rs")


def run_test(tree: Tree, name: str, record: Path, *options: str) -> None:
    test = ["--bin=quernel", "--", "--ignored", "--exact", f"released::{name}"]
    if " 1 passed" not in tree.cargo("test", *options, *test, QUERNEL_RECORD=str(record)):
        raise Failure(f"{MODULE} has no test called {name}")


def record(tree: Tree) -> str:
    if not (tree.source / MODULE).exists():
        shutil.copy(ROOT / MODULE, tree.source / MODULE)
        with (tree.source / MODULE).with_name("main.rs").open("a") as main:
            main.write("#[cfg(test)]\nmod released;\n")
    run_test(tree, "record", tree.target / FILE)
    return listing("#", (tree.target / FILE).read_text().splitlines())


def check(tree: Tree, record: Path) -> None:
    # With the whole workspace's features, it is the build that the tests have made.
    run_test(tree, "check", record, "--workspace")
