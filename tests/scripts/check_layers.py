"""Fail on a dependency that points up: between our crates, from the engine, or among a crate's modules.

It first checks that it finds faults that it planted itself.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any

CORE, BASE, ENGINE, TEXT = "core", "runtime/base", "runtime/engine", "runtime/text"
CONVERT, API, SERVER, LIBRARY = "runtime/convert", "runtime/api", "runtime/server", "runtime"
SESSION = "runtime/session"

# Each of our crates, by its folder, with those of ours that it may depend on.
MAY_USE: dict[str, set[str]] = {
    CORE: set(),
    "core/capi": {CORE},
    "core/hosts/bare-metal": {CORE},
    BASE: {CORE},
    ENGINE: {CORE, BASE},
    TEXT: {CORE, BASE},
    CONVERT: {CORE, BASE, ENGINE, TEXT},
    API: {CORE, BASE, ENGINE, TEXT, CONVERT},
    SESSION: {API},
    SERVER: {API, SESSION},
    LIBRARY: {CORE, TEXT, CONVERT, API, SERVER},
    "runtime/c": {SESSION},
    "runtime/python": {SESSION},
    "runtime/firmware": {CORE, ENGINE, TEXT},
    "runtime/web": {CORE, SESSION},
    "tests/platforms": {CORE, ENGINE, TEXT, LIBRARY},
    "tests": {CORE, BASE, ENGINE, TEXT, CONVERT, SESSION, SERVER, LIBRARY, "tests/platforms"},
    "fuzz/blocks": {CORE},
    "fuzz/blocks/template": {"fuzz/blocks"},
    "fuzz": {CORE, BASE, ENGINE, TEXT, CONVERT, SERVER, LIBRARY},
}
MAY_USE_IN_TESTS = {TEXT: {ENGINE}}

# Words in the names of crates for templates, JSON, safetensors and networks.
NOT_FOR_THE_ENGINE = re.compile(
    r"jinja|templat|handlebars|askama|liquid|^tera$|json|safetensors"
    r"|ureq|reqwest|hyper|http|curl|rustls|native-tls|ssl|socket|tokio|^mio$|hf-hub"
)

COMMENT_OR_LITERAL = r"""//[^\n]*|/\*.*?\*/|[bc]?r(\#*)".*?"\1|[bc]?"(?:\\.|[^"\\])*"|b?'(?:\\.\w*|[^'\\])'"""
TOKEN = re.compile(COMMENT_OR_LITERAL + r"|(\w+|::|\S)", re.DOTALL)
ONLY_IN_TESTS = re.compile(r"# \[ cfg \( (all \( )?test\b")

RustPath = tuple[str, ...]


def metadata(manifest: Path, *options: str) -> Any:
    command = ["cargo", "metadata", "-q", "--format-version=1", f"--manifest-path={manifest}", *options]
    return json.loads(subprocess.check_output(command))


def crate_faults(root: Path, package: Any) -> Iterator[str]:
    folder = Path(package["manifest_path"]).parent.relative_to(root).as_posix()
    if folder not in MAY_USE:
        yield f"{folder} is not in the table of layers"
        return
    for dependency in package["dependencies"]:
        if "path" in dependency:
            used = Path(dependency["path"]).relative_to(root).as_posix()
            in_tests = MAY_USE_IN_TESTS.get(folder, set()) if dependency["kind"] == "dev" else set()
            if used not in MAY_USE[folder] | in_tests:
                yield f"{folder} may not depend on {used}"


def engine_faults(root: Path, *options: str) -> Iterator[str]:
    """Looks at all that the engine can link, on any target and with any feature."""
    tree = metadata(root / ENGINE / "Cargo.toml", "--all-features", *options)
    names = {package["id"]: package["name"] for package in tree["packages"]}
    edges = {node["id"]: node["deps"] for node in tree["resolve"]["nodes"]}
    reached = [tree["resolve"]["root"]]
    for user in reached:
        for edge in edges[user]:
            if edge["pkg"] not in reached and any(use["kind"] != "dev" for use in edge["dep_kinds"]):
                reached.append(edge["pkg"])
                if NOT_FOR_THE_ENGINE.search(names[edge["pkg"]]):
                    yield f"the engine may not depend on {names[edge['pkg']]}, as {names[user]} does"


def read_paths(tokens: list[str], at: int, path: RustPath) -> Iterator[tuple[str, RustPath]]:
    """Each path of the tree at `at`, as in `a::{b, c::d as e}`, with the name that a `use` would give it."""
    if tokens[at] == "{":
        depth = 0
        for index in range(at, len(tokens)):
            depth += (tokens[index] == "{") - (tokens[index] == "}")
            if depth == 0:
                return
            if depth == 1 and tokens[index] in "{," and tokens[index + 1] != "}":
                yield from read_paths(tokens, index + 1, path)
    path = {"crate": (), "self": path, "super": path[:-1]}.get(tokens[at], (*path, tokens[at]))
    if tokens[at + 1] == "::":
        yield from read_paths(tokens, at + 2, path)
    elif path:
        yield (tokens[at + 2] if tokens[at + 1] == "as" else path[-1]), path


class Modules:
    """The paths that each top-level module of a crate names, outside its tests."""

    def __init__(self, root_file: Path) -> None:
        self.folder = root_file.parent
        self.paths: dict[str, list[tuple[RustPath, Path]]] = {}
        # What the crate root imports or re-exports: a name, and the module that it comes from.
        self.root_names: set[tuple[str, str]] = set()
        self.read(root_file, ())

    def read(self, file: Path, module: RustPath) -> None:
        source = file.read_text()
        tokens = [match[2] for match in TOKEN.finditer(source) if match[2]]
        scopes = [module]
        skipped_at_depth = None
        for at, token in enumerate(tokens):
            here = scopes[-1]
            if token == "{":
                scopes.append((*here, tokens[at - 1]) if tokens[at - 2] == "mod" else here)
            elif token == "}":
                scopes.pop()
            if skipped_at_depth is not None:
                if token in ";}" and len(scopes) <= skipped_at_depth:
                    skipped_at_depth = None
            elif token == "#" and ONLY_IN_TESTS.match(" ".join(tokens[at : at + 7])):
                skipped_at_depth = len(scopes)
            elif token == "mod" and tokens[at + 2] == ";":
                self.read_child((*here, tokens[at + 1]))
            elif token == "macro_export" and here:
                self.root_names.add((tokens[tokens.index("macro_rules", at) + 2], here[0]))
            elif token == "use" and not here:
                self.root_names |= {(name, path[0]) for name, path in read_paths(tokens, at + 1, ())}
            elif token in ("crate", "super") and here and tokens[at - 1] != "::":
                found = read_paths(tokens, at, here)
                self.paths.setdefault(here[0], []).extend((path, file) for _, path in found)
        for other in re.findall(r'#\[(?:cfg_attr\(.*, )?path = "(.+)"', source):
            if module:
                self.read(file.parent / other, (*module, Path(other).stem))

    def read_child(self, module: RustPath) -> None:
        stem = self.folder.joinpath(*module)
        self.read(stem / "mod.rs" if (stem / "mod.rs").exists() else stem.with_suffix(".rs"), module)
        self.paths.setdefault(module[0], [])

    def sources_of(self, name: str) -> set[str]:
        """The modules that a name at the crate root may come from."""
        if name == "*":
            return set(self.paths)
        if name in self.paths:
            return {name}
        named = {module for known, module in self.root_names if known == name}
        return named or {module for known, module in self.root_names if known == "*"}

    def faults(self) -> Iterator[str]:
        uses = {
            user: {
                used: f"{file.relative_to(self.folder)} names {'::'.join(path)}"
                for path, file in paths
                for used in self.sources_of(path[0]) - {user}
            }
            for user, paths in self.paths.items()
        }
        while True:
            try:
                TopologicalSorter(uses).prepare()
                return
            except CycleError as error:
                cycle = error.args[1][::-1]
                reasons = [uses[user][used] for user, used in pairwise(cycle)]
                yield f"{self.folder} has the cycle {' > '.join(cycle)}: {'; '.join(reasons)}"
                del uses[cycle[0]][cycle[1]]


def faults(root: Path, manifests: list[Path], *options: str) -> Iterator[str]:
    for manifest in manifests:
        for package in metadata(manifest, "--no-deps")["packages"]:
            if Path(package["manifest_path"]) == manifest:
                yield from crate_faults(root, package)
                for target in package["targets"]:
                    if Path(target["src_path"]).is_relative_to(manifest.parent / "src"):
                        yield from Modules(Path(target["src_path"])).faults()
    yield from engine_faults(root, *options)


def manifest_of(name: str, dependencies: str = "") -> str:
    return f'[package]\nname = "{name}"\nedition = "2024"\n[dependencies]\n{dependencies}'


SOUND_TREE = {
    "core/Cargo.toml": manifest_of("low"),
    "core/capi/Cargo.toml": manifest_of("capi", 'low.path = ".."'),
    "runtime/engine/Cargo.toml": manifest_of("engine", 'low.path = "../../core"'),
    "runtime/text/Cargo.toml": manifest_of("text", '[dev-dependencies]\nengine.path = "../engine"'),
    "core/src/lib.rs": "mod high; mod low; pub use self::high::{inner::{Deep as Renamed}, Top};",
    "core/src/high/mod.rs": "pub mod inner; use crate::low::Thing;",
    "core/src/high/inner.rs": "",
    "core/src/low.rs": """
        /// See [`crate::Top`].
        pub(crate) fn f<'a>(_: &'a str) { ('"', "crate::high", r#"" crate::high"#); /* crate::high */ }
        mod inner { use super::high; }
        #[cfg(test)] mod tests { use crate::high; fn f() {} use crate::Top; }
        #[cfg(all(test, loom))] mod model;
    """,
}

# A file, what is appended to it, and the complaint that has to follow.
PLANTED = [
    ("core/capi/Cargo.toml", 'engine.path = "../../runtime/engine"', "core/capi may not depend on runtime/"),
    ("runtime/text/Cargo.toml", '[dependencies.engine]\npath = "../engine"', "text may not depend on"),
    ("runtime/new/Cargo.toml", manifest_of("new"), "runtime/new is not in the table"),
    ("core/Cargo.toml", 'serde_json.path = "../json"', "the engine may not depend on serde_json, as low"),
    ("core/src/low.rs", "fn g() { crate::high::f() }", "low.rs names high::f"),
    ("core/src/low.rs", "use super::{low::{a, b}, high};", "low.rs names high"),
    ("core/src/low.rs", "mod deeper { use super::super::Top; }", "low.rs names Top"),
    ("core/src/low.rs", "use crate::Renamed;", "low.rs names Renamed"),
    ("core/src/low.rs", "use super::*;", "low.rs names *"),
]


def faults_of_tree(files: dict[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        manifests = [root / name for name in files if name.endswith("Cargo.toml")]
        files = files | {"json/Cargo.toml": manifest_of("serde_json")}
        empty_roots = {name.replace("Cargo.toml", "src/lib.rs"): "" for name in files}
        for name, text in (empty_roots | files).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return list(faults(root, manifests, "--offline"))


def self_test() -> None:
    if found := faults_of_tree(SOUND_TREE):
        sys.exit(f"layers: a sound tree was refused: {found}")
    for name, text, complaint in PLANTED:
        found = faults_of_tree(SOUND_TREE | {name: f"{SOUND_TREE.get(name, '')}\n{text}"})
        if not any(complaint in fault for fault in found):
            sys.exit(f"layers: {text!r} in {name} did not give {complaint!r}, but {found}")


def main() -> None:
    self_test()
    root = Path(__file__).resolve().parents[2]
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*/Cargo.toml"]
    manifests = [root / name for name in subprocess.check_output(listing, cwd=root, text=True).splitlines()]
    if found := list(faults(root, manifests, "--locked")):
        sys.exit("\n".join(f"layers: {fault}" for fault in found))


if __name__ == "__main__":
    main()
