"""Reads rustdoc's JSON for our crates as one index, and finds the paths by which users name each item."""

import json
import shutil
from collections.abc import Iterator
from typing import Any

from support import Failure, Tree

Json = Any
# An item's kind, and the path where it is defined. Unlike its id, that is the same in every crate's JSON.
Key = tuple[str, ...]

# The crates that users depend on, with their short names in a record.
PUBLIC_CRATES = {"quernel_core": "qc", "quernel": "q"}


def tagged(value: Json) -> tuple[str, Json]:
    """The variant of one of rustdoc's enums, and its contents."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class Crate:
    def __init__(self, text: str) -> None:
        document = json.loads(text)
        self.items = {int(id): item for id, item in document["index"].items() if item["crate_id"] == 0}
        self.keys: dict[int, Key] = {
            int(id): (it["kind"], *it["path"]) for id, it in document["paths"].items()
        }
        self.root = self.items[document["root"]]

    def members(self, ids: list[int | None]) -> list[Json]:
        """Those that are neither private nor hidden."""
        return [self.items[id] for id in ids if id in self.items]


class Index:
    def __init__(self, tree: Tree, features: list[str]) -> None:
        options = ["--no-default-features", *(f"--features=quernel/{feature}" for feature in features)]
        used = tree.cargo("tree", "-p", "quernel", "--edges=normal", "--prefix=none", *options).splitlines()
        ours = sorted({line.split()[0] for line in used if line.startswith("quernel")})
        # Allowing Cargo itself the unstable options would make it build every dependency again.
        rustdoc = tree.target / "rustdoc-json"
        rustdoc.write_text(
            '#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Zunstable-options --output-format=json\n'
        )
        rustdoc.chmod(0o755)
        # What is there may be of other features.
        shutil.rmtree(tree.target / "doc", ignore_errors=True)
        tree.cargo(
            "doc", "--no-deps", "--lib", *options, *(f"--package={it}" for it in ours), RUSTDOC=str(rustdoc)
        )
        names = [name.replace("-", "_") for name in ours]
        self.crates = {name: Crate((tree.target / f"doc/{name}.json").read_text()) for name in names}
        self.items = {
            crate.keys[id]: (crate, item)
            for crate in self.crates.values()
            for id, item in crate.items.items()
            if id in crate.keys
        }
        self.paths: dict[Key, list[str]] = {}
        for name, short in PUBLIC_CRATES.items():
            for path, key in sorted(self.exports(self.crates[name], self.crates[name].root, short)):
                self.paths.setdefault(key, []).append(path)

    def exports(self, crate: Crate, module: Json, prefix: str) -> Iterator[tuple[str, Key]]:
        for item in crate.members(module["inner"]["module"]["items"]):
            use = item["inner"].get("use")
            key = crate.keys.get(use["id"] if use else item["id"])
            if key not in self.items:
                raise Failure(f"{prefix} exports something that has no documentation: {item['inner']}")
            path = prefix if use and use["is_glob"] else f"{prefix}::{(use or item)['name']}"
            if key[0] == "module":
                yield from self.exports(*self.items[key], path)
            else:
                yield path, key
