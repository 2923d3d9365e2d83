"""Spells rustdoc's types, bounds and generics as a user of the crates would."""

from dataclasses import dataclass, replace

from rustdoc import Crate, Index, Json, Key, tagged
from support import Failure

PRELUDE = set(
    "AsMut AsRef Box Clone Copy Default DoubleEndedIterator Eq ExactSizeIterator Extend Fn FnMut FnOnce From "
    "FromIterator Into IntoIterator Iterator Option Ord PartialEq PartialOrd Send Sized String Sync TryFrom "
    "Unpin Vec".split()
)
# Most modules of std that lie deeper than one level are private.
DEEP_MODULES = {("sync", "atomic"), ("sync", "mpsc"), ("os", "fd")}


class Unnameable(Exception):
    """One of our items that no user can name."""

    def __init__(self, key: Key) -> None:
        super().__init__("::".join(key[1:]))
        self.key = key


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


def tuple_of(parts: list[str]) -> str:
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


@dataclass(frozen=True)
class Syntax:
    index: Index
    crate: Crate
    self_type: str = "Self"
    # What to write for a lifetime that is left out.
    elided: str | None = None
    # A trait, and the type to write for an `impl` of it.
    stand_in: tuple[Key, str] | None = None

    def name(self, key: Key) -> str:
        if key in self.index.paths:
            return self.index.paths[key][0]
        _, crate, *modules, name = key
        if crate in self.index.crates:
            raise Unnameable(key)
        if crate not in ("core", "alloc", "std"):
            return f"::{crate}::{name}"
        if name in PRELUDE or [*modules, name] == ["result", "Result"]:
            return name
        return "::".join(["std", *modules[: 1 + (tuple(modules[:2]) in DEEP_MODULES)], name])

    def path(self, path: Json, constraints: tuple[str, ...] = ()) -> str:
        key = self.crate.keys[path["id"]]
        if key[0] == "type_alias" and key[1] in self.index.crates and key not in self.index.paths:
            raise Failure(f"a public signature has the private alias {'::'.join(key[1:])}; spell it out")
        return self.name(key) + self.arguments(path["args"], constraints)

    def lifetime(self, name: str | None) -> str | None:
        return self.elided or name if name in (None, "'_") else name

    def arguments(self, arguments: Json, constraints: tuple[str, ...] = ()) -> str:
        match tagged(arguments or "none"):
            case "parenthesized", it:
                return self.call_signature(it["inputs"], it["output"])
            case "angle_bracketed", it:
                own = [*map(self.argument, it["args"]), *map(self.constraint, it["constraints"])]
                return angled([*own, *constraints])
        return angled([*constraints])

    def call_signature(self, inputs: list[Json], output: Json) -> str:
        inner = replace(self, elided=None)
        return f"({', '.join(map(inner.type, inputs))})" + (f" -> {inner.type(output)}" if output else "")

    def argument(self, argument: Json) -> str:
        match tagged(argument):
            case "lifetime", name:
                return str(self.lifetime(name))
            case "const", it:
                return str(it["value"] or it["expr"])
        return self.type(argument["type"])

    def constraint(self, constraint: Json) -> str:
        name = constraint["name"] + self.arguments(constraint["args"])
        kind, it = tagged(constraint["binding"])
        return f"{name} = {self.type(it['type'])}" if kind == "equality" else f"{name}: {self.bounds(it)}"

    def binder(self, parameters: list[Json]) -> str:
        return f"for{angled([it['name'] for it in parameters])} " if parameters else ""

    def bound(self, bound: Json) -> str:
        match tagged(bound):
            case "outlives", name:
                return str(self.lifetime(name))
            case "use", captured:
                return f"use<{', '.join(str(self.lifetime(tagged(it)[1])) for it in captured)}>"
        it = bound["trait_bound"]
        maybe = "?" if it["modifier"] == "maybe" else ""
        return self.binder(it["generic_params"]) + maybe + self.path(it["trait"])

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(map(self.bound, bounds))

    def pointee(self, type: Json) -> str:
        text = self.type(type)
        return f"({text})" if text.startswith(("dyn ", "impl ")) and " + " in text else text

    def type(self, type: Json) -> str:
        match tagged(type):
            case "resolved_path", it:
                return self.path(it)
            case "generic", "Self":
                return self.self_type
            case "primitive", "never":
                return "!"
            case "generic" | "primitive", name:
                return str(name)
            case "tuple", parts:
                return tuple_of([*map(self.type, parts)])
            case "slice", it:
                return f"[{self.type(it)}]"
            case "array", it:
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "impl_trait", [{"trait_bound": it}] if (
                self.stand_in and self.crate.keys[it["trait"]["id"]] == self.stand_in[0]
            ):
                return self.stand_in[1]
            case "impl_trait", it:
                return f"impl {self.bounds(it)}"
            case "dyn_trait", it:
                traits = [
                    self.binder(each["generic_params"]) + self.path(each["trait"]) for each in it["traits"]
                ]
                return "dyn " + " + ".join(
                    traits + [str(self.lifetime(it["lifetime"]))] * bool(it["lifetime"])
                )
            case "borrowed_ref", it:
                lifetime = self.lifetime(it["lifetime"])
                words = [lifetime, it["is_mutable"] and "mut", self.pointee(it["type"])]
                return "&" + " ".join(filter(None, words))
            case "raw_pointer", it:
                return f"*{'mut' if it['is_mutable'] else 'const'} {self.pointee(it['type'])}"
            case "function_pointer", it if it["header"]["abi"] == "Rust":
                signature = self.call_signature(
                    [type for _, type in it["sig"]["inputs"]], it["sig"]["output"]
                )
                return (
                    f"{self.binder(it['generic_params'])}{'unsafe ' * it['header']['is_unsafe']}fn{signature}"
                )
            case "qualified_path", it:
                trait = f" as {self.path(it['trait'])}" if it["trait"] else ""
                return f"<{self.type(it['self_type'])}{trait}>::{it['name']}{self.arguments(it['args'])}"
        raise Failure(f"this kind of type cannot be recorded yet: {type}")

    def parameters(self, generics: Json) -> list[str]:
        """Each generic parameter with its bounds, but for those that stand for `impl Trait`."""
        declared = []
        for parameter in generics["params"]:
            name, (kind, it) = parameter["name"], tagged(parameter["kind"])
            if kind == "const":
                declared.append(f"const {name}: {self.type(it['type'])}")
            elif not it.get("is_synthetic"):
                bounds = " + ".join(it["outlives"]) if kind == "lifetime" else self.bounds(it["bounds"])
                declared.append(f"{name}: {bounds}" if bounds else name)
        return declared

    def predicates(self, generics: Json) -> list[str]:
        return [
            f"{self.binder(it['generic_params'])}{self.type(it['type'])}: {self.bounds(it['bounds'])}"
            if kind == "bound_predicate"
            else f"{it['lifetime']}: {' + '.join(it['outlives'])}"
            for kind, it in map(tagged, generics["where_predicates"])
        ]
