"""A C header: a program that uses each declaration has to compile, as C and as C++, and to link."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support import Failure, Tree, listing, made_by, run

NOT_A_DECLARATION = re.compile(
    r"/\*.*?\*/|//[^\n]*|#ifdef __cplusplus.*?#endif|^#[^\n]*", re.DOTALL | re.MULTILINE
)
DECLARATION = re.compile(r"(?:\{[^}]*\}|[^;{])+;")


def struct_uses(name: str, body: str) -> Iterator[str]:
    old = f"struct released_{name}"
    yield f"{old} {{{body}}};"
    yield f"SAME(sizeof({name}), sizeof({old}));"
    for field in body.split(";")[:-1]:
        if not (match := re.fullmatch(r" ([\w *]+?)(\w+)", field)):
            raise Failure(f"this field cannot be recorded yet: {field}")
        type, field = match.groups()
        yield f"SAME(offsetof({name}, {field}), offsetof({old}, {field}));"
        yield f"{type}*field_{name}_{field}({name} *it) {{ return &it->{field}; }}"


def uses(declaration: str) -> Iterator[str]:
    if match := re.fullmatch(r"typedef enum \w* ?\{(.*)\} (\w+);", declaration):
        yield f"SAME(sizeof({match[2]}), sizeof(int));"
        for name, value in re.findall(r"(\w+) = ([^,]+),", match[1]):
            yield f"SAME({name}, {value}); {match[2]} use_{name} = {name};"
        if match[1].count(",") != match[1].count("="):
            raise Failure(f"each value of {match[2]} needs a number")
    elif match := re.fullmatch(r"typedef struct \w* ?\{(.*)\} (\w+);", declaration):
        yield from struct_uses(match[2], match[1])
    elif match := re.fullmatch(r"typedef struct \w+ (\w+);", declaration):
        yield f"{match[1]} *use_{match[1]};"
    elif match := re.fullmatch(r"(?!typedef)([\w *]+?)(\w+)(\(.*\));", declaration):
        yield f"{match[1]}(*use_{match[2]}){match[3]} = {match[2]};"
    else:
        raise Failure(f"this declaration cannot be recorded yet: {declaration}")


@dataclass(frozen=True)
class Header:
    FILE: str
    path: str
    # The part of `.ci/hosts` that builds the library, and where it leaves that.
    host: str
    library: str

    def record(self, tree: Tree) -> str | None:
        header = tree.source / self.path
        if not header.exists():
            return None
        text = header.read_text()
        lines = [
            "#include <assert.h>",
            f"#include <{header.name}>",
            "#define SAME(a, b) static_assert((a) == (b), #a)",
        ]
        lines += [f"SAME({name}, {value});" for name, value in re.findall(r"(?m)^#define (\w+) (.+)", text)]
        for declaration in DECLARATION.findall(NOT_A_DECLARATION.sub("", text)):
            lines += uses(" ".join(declaration.split()))
        return listing("//", [*lines, "int main(void) { return 0; }"])

    def check(self, tree: Tree, record: Path) -> None:
        options = ["-Wall", "-Wpedantic", "-Werror", f"-I{(tree.source / self.path).parent}"]
        run("cc", "-std=c11", "-fsyntax-only", *options, record)
        library = made_by(f".ci/hosts {self.host}", tree.target / self.library)
        # C++ tells an enum from an integer, and fails to link what has left `extern "C"`.
        with tempfile.TemporaryDirectory() as folder:
            run("c++", *options, "-xc++", record, "-xnone", library, "-pthread", "-o", f"{folder}/program")


KERNELS = Header(
    "quernel.c", "core/capi/include/quernel.h", "kernels", "hosts/kernels.target/release/libquernel.a"
)
MODELS = Header("quernel_model.c", "runtime/c/include/quernel_model.h", "c", "debug/libquernel_model.so")
