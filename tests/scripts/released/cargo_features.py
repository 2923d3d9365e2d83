"""Cargo features: each still exists, and still turns on the features that it did."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from support import Failure, Tree, entries, listing

FILE = "features.txt"
PACKAGES = ["core", "core/capi", "runtime", "runtime/c"]


def features(tree: Tree) -> Iterator[tuple[str, str, set[str]]]:
    """Each package's features, with all of its others that they turn on."""
    for manifest in (tree.source / folder / "Cargo.toml" for folder in PACKAGES):
        if manifest.exists():
            content = tomllib.loads(manifest.read_text())
            table = content.get("features", {})
            for feature in table:
                reached = [feature]
                for name in reached:
                    reached += [other for other in table[name] if other in table and other not in reached]
                yield content["package"]["name"], feature, set(reached[1:])


def record(tree: Tree) -> str:
    return listing("#", [" ".join([package, name, *sorted(more)]) for package, name, more in features(tree)])


def check(tree: Tree, record: Path) -> None:
    today, broken = {(package, name): more for package, name, more in features(tree)}, []
    for package, name, *more in map(str.split, entries(record)):
        if (package, name) not in today:
            broken.append(f"{package} has no feature {name}")
        elif lost := set(more) - today[package, name]:
            broken.append(f"{package}'s feature {name} no longer turns on {', '.join(sorted(lost))}")
    if broken:
        raise Failure("\n".join(broken))
