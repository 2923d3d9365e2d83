"""What all the kinds of record share."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
TOOLS = Path.home() / ".cache/quernel-ci"
NOTICE = "Written by `.ci/released record`. Never edit it: programs in use rely on every line."


class Failure(Exception):
    """A released name is broken, or could not be recorded or checked."""


@dataclass(frozen=True)
class Tree:
    """The source of some commit, and the folder that it is built in."""

    source: Path
    target: Path

    def cargo(self, *arguments: str, **variables: str) -> str:
        verb, *rest = arguments
        variables["CARGO_TARGET_DIR"] = str(self.target)
        return run("cargo", verb, "-q", "--locked", *rest, cwd=self.source, variables=variables)


TODAY = Tree(ROOT, ROOT / os.environ.get("CARGO_TARGET_DIR", "target"))


def run(*command: str | Path, cwd: Path = ROOT, variables: dict[str, str] | None = None) -> str:
    """The output of a command that has to succeed."""
    environment = os.environ | (variables or {})
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def made_by(part: str, path: Path) -> Path:
    """Something that another part of CI builds or installs."""
    if not path.exists():
        raise Failure(f"there is no {path}; run `{part}` first")
    return path


def listing(comment: str, lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in [f"{comment} {NOTICE}", *lines])


def entries(record: Path) -> list[str]:
    return record.read_text().splitlines()[1:]
