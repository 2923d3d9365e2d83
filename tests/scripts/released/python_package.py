"""The Python package: a program that uses each name in `__all__` has to pass mypy."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from support import TOOLS, Failure, Tree, listing, made_by, run

FILE = "package.py"
FOLDER = "runtime/python"


def as_result(type: str) -> str:
    """A later release may give back other strings, such as new kinds of event."""
    return re.sub(r"Literal\[(?:'[^']*'(?:, )?)+\]", "str", type)


class Package:
    """The top-level statements of all its modules, among which names are unique."""

    def __init__(self, folder: Path) -> None:
        self.imports: set[str] = set()
        self.aliases: dict[str, ast.expr] = {}
        self.definitions: dict[str, ast.ClassDef | ast.FunctionDef] = {}
        for module in sorted(folder.glob("*.py")):
            self.read(ast.parse(module.read_text()).body)
        self.names: list[str] = ast.literal_eval(self.aliases.pop("__all__"))

    def read(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.If(body=body):
                    self.read(body)
                case ast.Import() | ast.ImportFrom(level=0) if "__future__" not in ast.unparse(statement):
                    self.imports.add(ast.unparse(statement))
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self.aliases[name] = value
                case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
                    self.definitions[name] = statement

    def type(self, annotation: ast.expr | None) -> str:
        """With private aliases spelled out, and public names taken from the package."""

        def spell(match: re.Match[str]) -> str:
            name = match[0]
            if name in self.names:
                return f"quernel.{name}"
            return self.type(self.aliases[name]) if name in self.aliases else name

        if annotation is None:
            raise Failure("something public has no type annotation")
        return re.sub(r"'[^']*'|[\w.]+", spell, ast.unparse(annotation))

    def fields(self, definition: ast.ClassDef | ast.FunctionDef) -> dict[str, str]:
        found = [it for it in definition.body if isinstance(it, ast.AnnAssign)]
        return {name: self.type(it.annotation) for it in found if (name := ast.unparse(it.target))[0] != "_"}

    def function_uses(self, function: ast.FunctionDef, owner: str = "") -> Iterator[str]:
        """Calls it with the fewest arguments, with the most by position, and with the most by name."""
        it, decorators = function.args, {ast.unparse(decorator) for decorator in function.decorator_list}
        if it.vararg or decorators - {"property", "classmethod", "staticmethod"}:
            raise Failure(f"{function.name} cannot be recorded yet")
        skipped = bool(owner) and "staticmethod" not in decorators
        ordered = [argument.arg for argument in it.posonlyargs + it.args][skipped:]
        types = {
            each.arg: self.type(each.annotation)
            for each in (it.posonlyargs + it.args)[skipped:] + it.kwonlyargs
        }
        if it.kwarg:
            types |= self.fields(
                self.definitions[ast.unparse(it.kwarg.annotation or it).removeprefix("Unpack[")[:-1]]
            )
        needed = [argument.arg for argument, default in zip(it.kwonlyargs, it.kw_defaults) if not default]
        unnamed = ordered[: max(len(it.posonlyargs) - skipped, 0)]
        calls = [
            ordered[: len(ordered) - len(it.defaults)] + [f"{name}={name}" for name in needed],
            ordered + [f"{name}={name}" for name in needed],
            unnamed + [f"{name}={name}" for name in types if name not in unnamed],
        ]
        callee, result = f"{owner or 'quernel'}.{function.name}", self.type(function.returns)
        if function.name == "__init__":
            callee = result = owner
        elif owner and decorators <= {"property"}:
            callee, types = f"self.{function.name}", {"self": owner} | types
        bodies = [callee] if "property" in decorators else [f"{callee}({', '.join(call)})" for call in calls]
        signature = ", ".join(f"{name}: {type}" for name, type in types.items())
        yield f"def _({signature}) -> list[{as_result(result)}]: return [{', '.join(dict.fromkeys(bodies))}]"

    def class_uses(self, definition: ast.ClassDef) -> Iterator[str]:
        own, fields = f"quernel.{definition.name}", self.fields(definition)
        bases = [self.type(base) for base in definition.bases]
        signature = ", ".join(f"{name}: {type}" for name, type in fields.items())
        if bases == ["TypedDict"]:
            yield f"def _({signature}) -> {own}: return {own}({', '.join(f'{it}={it}' for it in fields)})"
            if definition.keywords:
                yield f"def _() -> {own}: return {{}}"
            return
        # A tuple is unpacked, so it cannot grow.
        if bases == ["NamedTuple"]:
            bases = [f"tuple[{', '.join(fields.values())}]"]
            yield f"def _({signature}) -> {own}: return {own}({', '.join(fields)})"
        yield from (f"def _(self: {own}) -> {as_result(base)}: return self" for base in bases)
        yield from (
            f"def _(self: {own}) -> {as_result(type)}: return self.{name}" for name, type in fields.items()
        )
        for member in definition.body:
            if isinstance(member, ast.FunctionDef) and not re.match(r"_(?!_)|__repr__", member.name):
                yield from self.function_uses(member, own)

    def uses(self) -> Iterator[str]:
        for name in self.names:
            yield f"def _() -> object: return quernel.{name}"
            match self.definitions.get(name):
                case ast.ClassDef() as definition:
                    yield from self.class_uses(definition)
                case ast.FunctionDef() as definition:
                    yield from self.function_uses(definition)


def record(tree: Tree) -> str | None:
    if not (tree.source / FOLDER).exists():
        return None
    package = Package(tree.source / FOLDER / "quernel")
    uses = [use.replace("def _", f"def _{at}", 1) for at, use in enumerate(package.uses())]
    return listing("#", ["# ruff: noqa", *sorted(package.imports), "import quernel", *uses])


def check(tree: Tree, record: Path) -> None:
    mypy = made_by(".ci/run lint", TOOLS / "python/bin/mypy")
    options = ["--strict", "--follow-imports=silent", "--disable-error-code=func-returns-value"]
    run(
        mypy,
        *options,
        f"--cache-dir={tree.target}/mypy",
        record,
        variables={"MYPYPATH": str(tree.source / FOLDER)},
    )
