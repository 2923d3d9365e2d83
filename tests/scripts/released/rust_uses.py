"""Writes, for each public item, a line of Rust that uses it in every way that its declaration allows.

A function is called from a wrapper that has its signature, so a looser bound passes and a tighter one fails.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from rust_syntax import Syntax, Unnameable, angled, tuple_of
from rustdoc import Index, Json, Key, tagged
from support import Failure

# Stable Rust cannot name these, or has no use for them as bounds.
IGNORED_TRAITS = {"Drop", "Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}


@dataclass(frozen=True)
class Use:
    line: str
    # Rustdoc does not show whether it holds, so it is kept only if it compiles against the release.
    is_guess: bool = False


@dataclass(frozen=True)
class Scope:
    """The generics that a use is declared with."""

    parameters: tuple[str, ...] = ()
    predicates: tuple[str, ...] = ()

    def within(self, syntax: Syntax, generics: Json) -> "Scope":
        parameters, predicates = syntax.parameters(generics), syntax.predicates(generics)
        return Scope((*self.parameters, *parameters), (*self.predicates, *predicates))

    def lifetimes_first(self) -> str:
        return angled(sorted(self.parameters, key=lambda it: not it.startswith("'")))

    def header(self, name: str, inputs: list[str], output: str) -> str:
        clause = f" where {', '.join(self.predicates)}" if self.predicates else ""
        return f"fn {name}{self.lifetimes_first()}({', '.join(inputs)}){output and f' -> {output}'}{clause}"

    def function(self, inputs: list[str], output: str, body: str, qualifiers: str = "") -> str:
        named = [f"{name}: {type}" for name, type in zip(names_for(inputs), inputs)]
        return f"{qualifiers}{self.header('_', named, output)} {{ {body} }}"


def names_for(values: list[Json]) -> list[str]:
    return [f"{chr(ord('a') + at % 26)}{at // 26 or ''}" for at in range(len(values))]


def parameter_names(generics: Json) -> list[str]:
    return [parameter["name"] for parameter in generics["params"]]


def is_exhaustive(item: Json) -> bool:
    return "non_exhaustive" not in item["attrs"]


def qualifiers_of(function: Json) -> str:
    return "".join(f"{word} " for word in ("const", "async", "unsafe") if function["header"][f"is_{word}"])


def calls(syntax: Syntax, scope: Scope, owner: str, name: str, function: Json) -> Iterator[Use]:
    """`owner` is the type that it belongs to. If there is none, `name` is its whole path."""
    scope = scope.within(syntax, function["generics"])
    inputs, output = function["sig"]["inputs"], function["sig"]["output"]
    is_method = bool(inputs) and inputs[0][0] == "self"
    types = [syntax.type(type) for _, type in inputs]
    result = syntax.type(output) if output else ""
    # What a method returns borrows from `self`, which the wrapper has to spell out.
    if is_method and output and types[0] != (receiver := replace(syntax, elided="'s").type(inputs[0][1])):
        borrowed = replace(syntax, elided="'s").type(output)
        if borrowed != result:
            scope, types[0], result = replace(scope, parameters=("'s", *scope.parameters)), receiver, borrowed

    own = [it.removeprefix("const ").split(":")[0] for it in syntax.parameters(function["generics"])]
    explicit = angled([it for it in own if not it.startswith("'")])
    callee, arguments = name + (explicit and f"::{explicit}"), ", ".join(names_for(types))
    if is_method:
        call = f"method!({owner}, {callee}({arguments}))"
    else:
        call = f"{owner and f'<{owner}>::'}{callee}({arguments})"
    call += ".await" * function["header"]["is_async"]
    yield Use(scope.function(types, result, call, qualifiers_of(function)))
    if result.startswith("impl "):
        for leaked in ("Send", "Sync"):
            more = result.replace("impl ", f"impl {leaked} + ", 1)
            yield Use(scope.function(types, more, call, qualifiers_of(function)), is_guess=True)


def implementors(index: Index, trait: Key) -> Iterator[str]:
    for crate in index.crates.values():
        for impl in (item["inner"].get("impl") for item in crate.items.values()):
            if impl and impl["trait"] and crate.keys[impl["trait"]["id"]] == trait:
                if not impl["generics"]["params"]:
                    with suppress(Unnameable):
                        yield Syntax(index, crate).type(impl["for"])


def function_uses(syntax: Syntax, scope: Scope, owner: str, name: str, function: Json) -> list[Use]:
    """Where it takes an `impl Trait` that users cannot name, they pass one of our types."""
    try:
        return [*calls(syntax, scope, owner, name, function)]
    except Unnameable as error:
        if not (types := [*implementors(syntax.index, error.key)]):
            raise
        variants = [replace(syntax, stand_in=(error.key, type)) for type in types]
    return [use for variant in variants for use in calls(variant, scope, owner, name, function)]


def fields_of(syntax: Syntax, shape: Json) -> tuple[dict[str, str], bool]:
    """The types of the public fields of a struct or a variant, and whether it has no others."""
    kind, it = tagged(shape)
    ids = [] if it is None else it if kind == "tuple" else it["fields"]
    fields = {}
    for field in syntax.crate.members(ids):
        # Its type may have a name only with some feature.
        with suppress(Unnameable):
            fields[field["name"]] = syntax.type(field["inner"]["struct_field"])
    return fields, len(fields) == len(ids) and not (isinstance(it, dict) and it["has_stripped_fields"])


def literal(path: str, shape: Json, fields: dict[str, str]) -> str:
    names = names_for([*fields])
    match tagged(shape):
        case _, None:
            return path
        case "tuple", _:
            return f"{path}({', '.join(names)})"
    return f"{path} {{ {', '.join(f'{field}: {name}' for field, name in zip(fields, names))} }}"


def struct_uses(syntax: Syntax, scope: Scope, path: str, item: Json) -> Iterator[Use]:
    shape = item["inner"]["struct"]["kind"]
    fields, are_all = fields_of(syntax, shape)
    # A pointer to a field has its exact type, where a reference or a value could be coerced.
    if fields:
        pointers = tuple_of([f"*mut {type}" for type in fields.values()])
        body = tuple_of([f"&raw mut a.{name}" for name in fields])
        yield Use(scope.function([f"&mut {syntax.self_type}"], pointers, body))
    if are_all and is_exhaustive(item):
        yield Use(scope.function([*fields.values()], syntax.self_type, literal(path, shape, fields)))


def enum_uses(syntax: Syntax, scope: Scope, path: str, item: Json) -> Iterator[Use]:
    enum, own = item["inner"]["enum"], syntax.self_type
    variants = syntax.crate.members(enum["variants"])
    units, numbers = [], []
    for variant in variants:
        name, it = f"{path}::{variant['name']}", variant["inner"]["variant"]
        fields, are_all = fields_of(syntax, it["kind"])
        if it["discriminant"]:
            numbers.append(f"{name} as i128 == {it['discriminant']['value']}")
        elif it["kind"] == "plain" and is_exhaustive(variant):
            units.append(name)
        elif are_all and is_exhaustive(variant):
            yield Use(scope.function([*fields.values()], own, literal(name, it["kind"], fields)))
        else:
            bindings = names_for([*fields])
            pattern = "".join(f"{field}: {binding}, " for field, binding in zip(fields, bindings))
            body = f"match a {{ {name} {{ {pattern}.. }} => {tuple_of(bindings)}, _ => panic!() }}"
            yield Use(scope.function([own], tuple_of([*fields.values()]), body))
    if units:
        yield Use(scope.function([], f"[{own}; {len(units)}]", f"[{', '.join(units)}]"))
    if numbers:
        yield Use(f"const _: () = assert!({' && '.join(numbers)});")
    if is_exhaustive(item) and not enum["has_stripped_variants"]:
        arms = " ".join(f"{path}::{variant['name']} {{ .. }} => {{}}" for variant in variants)
        yield Use(scope.function([own], "", f"match a {{ {arms} }}"))


def member_uses(syntax: Syntax, scope: Scope, ids: list[int | None]) -> Iterator[Use]:
    """The functions and constants of an `impl` or a trait."""
    owner, constants = syntax.self_type, dict[str, list[str]]()
    for member in syntax.crate.members(ids):
        match tagged(member["inner"]):
            case "function", function:
                yield from function_uses(syntax, scope, owner, member["name"], function)
            case "assoc_const", constant:
                constants.setdefault(syntax.type(constant["type"]), []).append(f"<{owner}>::{member['name']}")
    for type, names in constants.items():
        type = type.replace("&", "&'static ").replace("'static '", "'")
        yield Use(scope.function([], f"[{type}; {len(names)}]", f"[{', '.join(names)}]", "const "))


def implementation(syntax: Syntax, path: str, members: list[Json]) -> Use:
    """A user's own implementation of a trait."""
    syntax, written = replace(syntax, self_type="Self"), []
    for member in members:
        kind, function = tagged(member["inner"])
        if kind != "function":
            raise Failure(f"an implementation of {path}::{member['name']} cannot be recorded yet")
        inputs, output = function["sig"]["inputs"], function["sig"]["output"]
        named = [f"{name if name == 'self' else '_'}: {syntax.type(type)}" for name, type in inputs]
        scope = Scope().within(syntax, function["generics"])
        header = scope.header(member["name"], named, syntax.type(output) if output else "")
        written.append(f"{qualifiers_of(function)}{header} {{ panic!() }}")
    return Use(f"const _: () = {{ struct Own(Fields); impl {path} for Own {{ {' '.join(written)} }} }};")


def trait_uses(syntax: Syntax, path: str, trait: Json) -> Iterator[Use]:
    syntax, scope = replace(syntax, self_type="This"), Scope((f"This: {path}",))
    yield from member_uses(syntax, scope, trait["items"])
    if trait["is_dyn_compatible"]:
        yield Use(Scope().function([f"&dyn {path}"], "", ""))
    is_sealed = False
    for bound in trait["bounds"]:
        try:
            yield Use(scope.function(["This"], f"impl {syntax.bound(bound)}", "a"))
        except Unnameable:
            is_sealed = True
    if is_sealed:
        return
    members = syntax.crate.members(trait["items"])
    for chosen in (members, [it for it in members if not tagged(it["inner"])[1].get("has_body")]):
        line = implementation(syntax, path, chosen).line
        yield Use(line.replace("(Fields)", ""))
        # A user's type need not have an auto trait that the release did not ask for.
        for field in ("std::cell::Cell<u8>", "std::sync::MutexGuard<'static, u8>"):
            yield Use(line.replace("Fields", field, 1), is_guess=True)


def item_uses(syntax: Syntax, paths: list[str], item: Json) -> Iterator[Use]:
    kind, it = tagged(item["inner"])
    if kind in ("function", "constant", "trait"):
        for path in paths:
            if kind == "function":
                yield from function_uses(syntax, Scope(), "", path, it)
            elif kind == "constant":
                yield Use(f"const _: {syntax.type(it['type'])} = {path};")
            else:
                yield from trait_uses(syntax, path, it)
        return
    if kind not in ("struct", "enum", "type_alias"):
        raise Failure(f"{paths[0]} is a {kind}, which cannot be recorded yet")
    scope, names = Scope().within(syntax, it["generics"]), parameter_names(it["generics"])
    own, *others = [path + angled(names) for path in paths]
    for other in others + ([syntax.type(it["type"])] if kind == "type_alias" else []):
        yield Use(scope.function([other], own, "a"))
    if kind != "type_alias":
        uses = struct_uses if kind == "struct" else enum_uses
        yield from uses(replace(syntax, self_type=own), scope, paths[0], item)
    for name in names:
        if name.startswith("'"):
            longer = paths[0] + angled(["'long" if each == name else each for each in names])
            covariant = replace(scope, parameters=(*scope.parameters, f"'long: {name}"))
            yield Use(covariant.function([longer], own, "a"), is_guess=True)


def trait_bound(syntax: Syntax, impl: Json) -> str:
    """The trait of an `impl`, with its associated types. One that has parameters is left to the signatures."""
    members = [(it["name"], it["inner"].get("assoc_type")) for it in syntax.crate.members(impl["items"])]
    types = [(name, it["type"]) for name, it in members if it and not it["generics"]["params"]]
    return syntax.path(impl["trait"], tuple(f"{name} = {syntax.type(type)}" for name, type in types))


def with_own_bounds(syntax: Syntax, scope: Scope, type: Json) -> Scope:
    """Rustdoc's `impl` of an auto trait lacks the bounds that the type itself declares."""
    _, declaration = tagged(syntax.crate.items[type["resolved_path"]["id"]]["inner"])
    return Scope(predicates=scope.predicates).within(syntax, declaration["generics"])


def impl_uses(syntax: Syntax) -> Iterator[Use]:
    bounds: dict[tuple[Scope, str], set[str]] = {}
    for item in syntax.crate.items.values():
        impl = item["inner"].get("impl")
        if not impl or impl["blanket_impl"] or impl["is_negative"]:
            continue
        try:
            inner = replace(syntax, self_type=replace(syntax, elided="'i").type(impl["for"]))
            bound = trait_bound(replace(inner, elided="'i"), impl) if impl["trait"] else ""
            scope = Scope(("'i",) * bool(re.search(r"'i\b", f"{inner.self_type} {bound}")))
            scope = scope.within(inner, impl["generics"])
        except Unnameable:
            continue
        if impl["is_synthetic"]:
            scope = with_own_bounds(inner, scope, impl["for"])
        if not impl["trait"]:
            yield from member_uses(inner, scope, impl["items"])
        elif syntax.crate.keys[impl["trait"]["id"]][-1] not in IGNORED_TRAITS:
            bounds.setdefault((scope, inner.self_type), set()).add(bound)
    for (scope, type), traits in bounds.items():
        yield Use(scope.function([type], f"impl {' + '.join(sorted(traits))}", "a"))


def all_uses(index: Index) -> set[Use]:
    uses: set[Use] = set()
    try:
        for key, paths in index.paths.items():
            crate, item = index.items[key]
            uses.update(item_uses(Syntax(index, crate), paths, item))
        for crate in index.crates.values():
            uses.update(impl_uses(Syntax(index, crate)))
    except Unnameable as error:
        raise Failure(f"a public signature has {error}, which users cannot name") from error
    return uses
