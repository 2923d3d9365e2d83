"""The JavaScript package: a program that uses each of its exports has to pass TypeScript's compiler."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support import ROOT, TOOLS, Failure, Tree, listing, made_by, run

FILE = "package.ts"
FOLDER = "runtime/web"
PREAMBLE = [
    'import * as q from "quernel";',
    "// The members of the union `Old` that `New` lacks. A type may gain members, and a member properties.",
    "type Lost<Old, New> = Old extends unknown ? (true extends Holds<New, Old> ? never : Old) : never;",
    "type Holds<New, Old> = Old extends object ? HasProperties<New, Old> : Old extends New ? true : false;",
    "type HasProperties<New, Old> = New extends unknown",
    "  ? keyof Old extends keyof New ? Old extends Pick<New, keyof Old & keyof New> ? true : false : false",
    "  : never;",
    "type None<_ extends never> = void;",
]
BODY = r"\{\n(?:    .*\n)*\}"


def compile_with(tree: Tree, folder: Path, file: Path, **options: object) -> None:
    """Runs tsc on a file, with the package's own settings and some more."""
    modules = made_by(".ci/hosts web", ROOT / FOLDER / "node_modules")
    package = tree.source / FOLDER
    options |= {"typeRoots": [str(modules / "@types")], "paths": {"quernel": [str(package / "lib/index.js")]}}
    config = {
        "extends": str(package / "tsconfig.json"),
        "compilerOptions": options,
        "include": [],
        "files": [str(file)],
    }
    (folder / "tsconfig.json").write_text(json.dumps(config))
    node = Path(os.environ.get("QUERNEL_CROSS", TOOLS / "cross")) / "bin"
    run(modules / ".bin/tsc", "-p", folder, variables={"PATH": f"{node}:{os.environ['PATH']}"})


def declarations(tree: Tree) -> tuple[str, str]:
    """Those of the entry point, and those of all modules."""
    lib = tree.source / FOLDER / "lib"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = {"noEmit": False, "declaration": True, "emitDeclarationOnly": True, "removeComments": True}
        compile_with(tree, folder, lib / "index.js", rootDir=str(lib), outDir=name, **options)
        modules = [file.read_text() for file in sorted(folder.glob("*.d.ts")) if file.name != "index.d.ts"]
        return (folder / "index.d.ts").read_text(), "".join(modules)


def call_uses(callee: str, receiver: list[str], parameters: str, result: str) -> Iterator[str]:
    """Calls it with all its arguments, and with the fewest."""
    top_level = parameters
    while (
        flatter := re.sub(r"\{[^{}]*\}|\([^()]*\)|<[^<>]*>", "", top_level.replace("=>", ""))
    ) != top_level:
        top_level = flatter
    found = re.findall(r"((?:\.\.\.)?\w+)(\??):", top_level)
    for names in dict.fromkeys([tuple(it for it, _ in found), tuple(it for it, mark in found if not mark)]):
        yield f"({', '.join(filter(None, [*receiver, parameters]))}): {result} => {callee}({', '.join(names)});"


def class_uses(name: str, declaration: str) -> Iterator[str]:
    own = f"q.{name}"
    if base := re.match(r".* extends (\w+)", declaration):
        yield f"(self: {own}): {base[1]} => self;"
    for member in re.findall(r"(?ms)^    (\S.*?);$(?!\n     |\n    \})", declaration):
        member = " ".join(member.split())
        if member.startswith(("#", "private ")):
            continue
        if match := re.fullmatch(r"constructor\((.*)\)", member):
            yield from call_uses(f"new {own}", [], match[1], own)
        elif match := re.fullmatch(r"static (\w+)\((.*)\): (.*)", member):
            yield from call_uses(f"{own}.{match[1]}", [], match[2], match[3])
        elif match := re.fullmatch(r"(\w+)\((.*)\): (.*)", member):
            yield from call_uses(f"self.{match[1]}", [f"self: {own}"], match[2], match[3])
        elif match := re.fullmatch(r"(?:readonly )?(\w+): (.*)", member):
            yield f"(self: {own}): {match[2]} => self.{match[1]};"
        else:
            raise Failure(f"this member of {name} cannot be recorded yet: {member}")


def record(tree: Tree) -> str | None:
    if not (tree.source / FOLDER).exists():
        return None
    index, modules = declarations(tree)
    types = re.findall(r"export type (\w+)", index)
    values = [name for names in re.findall(r"export \{ (.*) \}", index) for name in names.split(", ")]
    if len(re.findall(r"export (?:type|\{)", index)) != index.count("export "):
        raise Failure(f"some of these exports cannot be recorded yet:\n{index}")
    lines, uses = [*PREAMBLE], list[str]()
    for name in types:
        [body] = re.findall(rf"(?ms)^export type {name} = (.*?);\n(?! |\}})", modules)
        lines.append(
            f"type {name} = {' '.join(body.split())}; type Kept{name} = None<Lost<{name}, q.{name}>>;"
        )
    for name in values:
        if not (match := re.search(rf"export declare class {name}\b.*{BODY}", modules)):
            raise Failure(f"{name} is no class, and cannot be recorded yet")
        uses += class_uses(name, match[0])
    # Arguments have the released types. Results have today's, which may have grown.
    for use in uses:
        parameters, _, rest = use.rpartition("): ")
        result, _, body = rest.rpartition(" => ")
        result = re.sub(rf"(?<![\w.])({'|'.join(types + values)})\b", r"q.\1", result)
        lines.append(f"{parameters}): {result} => {body}")
    return listing("//", lines)


def check(tree: Tree, record: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        program = shutil.copy(record, Path(name) / "package.mts")
        compile_with(tree, Path(name), Path(program))
