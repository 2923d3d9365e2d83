"""Packages the crates that may be published, checks their contents, and unpacks them as a workspace.

python3 tests/scripts/unpack_crates.py EMPTY_FOLDER
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

# crates.io would take ten times as much, but a crate of this size holds something by mistake.
MOST_BYTES = 1 << 20
KEYWORD = re.compile(r"[a-z0-9][a-z0-9_+-]{0,19}")
RELATIVE_LINK = re.compile(r"\]\((?!https://|#)[^)]*\)")
OWN_PATH = re.compile(r'CARGO_MANIFEST_DIR"\),\s*"/([^"]*)"|"\{\}/([^"{]*)[^"]*",\s*env!\("CARGO_MANIFEST_DIR')


def cargo(*words: str | Path) -> str:
    return subprocess.check_output(["cargo", *words, "-q", "--locked"], cwd=ROOT, text=True)


def metadata_faults(crate: Any) -> Iterator[str]:
    for key in ("description", "license", "readme", "keywords", "categories", "rust_version"):
        if not crate[key]:
            yield f"its manifest has no {key.replace('_', '-')}"
    if len(crate["keywords"]) > 5 or not all(map(KEYWORD.fullmatch, crate["keywords"])):
        yield "crates.io takes five keywords, each one word of at most 20 letters"
    if crate["features"] and "docs" not in (crate["metadata"] or {}):
        yield "it has features, but no [package.metadata.docs.rs] says which to show"


def content_faults(crate: Any, folder: Path) -> Iterator[str]:
    sources = {path.relative_to(folder): path.read_text() for path in folder.rglob("*.rs")}
    has_ggml = any("LICENSE-GGML" in source for source in sources.values())
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] + ["LICENSE-GGML"] * has_ggml:
        # Where git makes no links, it writes their targets' names.
        if not (folder / name).is_file() or (folder / name).read_bytes() != (ROOT / name).read_bytes():
            yield f"{name} is not a link to the repository's"
    if has_ggml and not (crate["license"] or "").endswith(" AND MIT"):
        yield "it has tables from ggml, so its licence has to end in AND MIT"
    if crate["readme"]:
        for link in RELATIVE_LINK.findall((folder / Path(crate["readme"]).name).read_text()):
            yield f"on crates.io, {link} in its README leads nowhere"
    # The compiler finds the other ways out of a package, but not these, which are taken when a test runs.
    for path, source in sources.items():
        names = ["".join(groups) for groups in OWN_PATH.findall(source)]
        if len(names) < source.count("CARGO_MANIFEST_DIR"):
            yield f'{path} has a path that cannot be checked; write concat!(env!("CARGO_MANIFEST_DIR"), "/...")'
        for name in names:
            if ".." in name or not (folder / name).exists():
                yield f"{path} reads {name}, which is not in the package; link it into fixtures/"


def unpack(crate: Any, work: Path) -> Iterator[str]:
    archive, folder = work / f"target/package/{crate['name']}-{crate['version']}.crate", work / crate["name"]
    folder.mkdir()
    # With the archive's own times, which are fixed, Cargo would take an earlier build for this one.
    subprocess.check_call(["tar", "-xzf", archive, "--touch", "--strip-components=1", "-C", folder])
    if archive.stat().st_size > MOST_BYTES:
        yield f"it has {archive.stat().st_size} bytes"
    yield from metadata_faults(crate)
    yield from content_faults(crate, folder)


def write_workspace(names: list[str], work: Path) -> None:
    """The packages stand in for crates.io, with the repository's profiles and versions of dependencies."""
    patches = "".join(f'{name}.path = "{name}"\n' for name in names)
    profiles = "".join((ROOT / "Cargo.toml").read_text().partition("\n[profile")[1:])
    workspace = f'[workspace]\nresolver = "3"\nmembers = {json.dumps(names)}\n'
    (work / "Cargo.toml").write_text(f"{workspace}[patch.crates-io]\n{patches}{profiles}")
    shutil.copy(ROOT / "Cargo.lock", work)


def main() -> None:
    work = Path(sys.argv[1]).resolve()
    members = json.loads(cargo("metadata", "--format-version=1", "--no-deps"))["packages"]
    crates = [crate for crate in members if crate["publish"] != []]
    names = [crate["name"] for crate in crates]
    chosen = [f"--package={name}" for name in names]
    cargo("package", "--no-verify", "--allow-dirty", "--target-dir", work / "target", *chosen)
    if faults := [f"packages: {crate['name']}: {fault}" for crate in crates for fault in unpack(crate, work)]:
        sys.exit("\n".join(faults))
    write_workspace(names, work)
    print("packaged:", *names)


if __name__ == "__main__":
    main()
