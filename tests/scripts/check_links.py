"""Fail on a broken relative link or anchor in a Markdown file, or a page of docs/ that source names in vain."""

import os
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

NOT_SOURCE = {".git", "__pycache__", "artifacts", "corpus", "logs", "node_modules", "target"}

FENCED = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1 *$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"(`+).+?\1")
HEADING = re.compile(r"^#{1,6} +(.+)$", re.MULTILINE)
HTML_ANCHOR = re.compile(r'<a (?:id|name)="([^"]+)"')
# `[text](target)`, `[label]: target`, and HTML's attributes.
LINK = re.compile(r'(?:\]\(|^\[[^\]^]+\]: +|\b(?:href|src)=")([^\s)"]+)', re.MULTILINE)
ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:|//")
PAGE = re.compile(r"(?<![\w-])docs/[\w-]+\.md(?:#[\w-]+)?")


def without_fences(text: str) -> str:
    """Keeps the numbers of the lines."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)


def anchors(page: str) -> set[str]:
    """As GitHub makes them."""
    text = without_fences(page)
    titles = (re.sub(r"\]\([^)]*\)", "", title).strip().lower() for title in HEADING.findall(text))
    counts = Counter(re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles)
    repeats = {f"{name}-{index}" for name, count in counts.items() for index in range(1, count)}
    return {*counts, *repeats, *HTML_ANCHOR.findall(text)}


def references(name: str, text: str) -> Iterator[tuple[int, str, str]]:
    """The line, the folder that the target is relative to, and the target."""
    for number, line in enumerate(text.split("\n"), 1):
        yield from ((number, "", page) for page in PAGE.findall(line))
    if name.endswith(".md"):
        for number, line in enumerate(without_fences(text).split("\n"), 1):
            links = (link for link in LINK.findall(CODE.sub("", line)) if not ABSOLUTE.match(link))
            yield from ((number, posixpath.dirname(name), link) for link in links)


def faults(files: dict[str, str]) -> Iterator[str]:
    folders = {str(folder) for name in files for folder in Path(name).parents}
    for name, text in files.items():
        for line, folder, target in dict.fromkeys(references(name, text)):
            path, _, anchor = unquote(target).partition("#")
            path = posixpath.normpath(posixpath.join(folder, path)) if path else name
            if path not in files and path not in folders:
                yield f"{name}:{line}: there is no {path}"
            elif anchor and path.endswith(".md") and anchor not in anchors(files[path]):
                yield f"{name}:{line}: {path} has no #{anchor}"


def self_test() -> None:
    # Joined here, so that this file does not name a missing page itself.
    page, missing = (posixpath.join("docs", name) for name in ("a.md", "b.md"))
    sound = {
        page: "# A `b`, c\n## D\n## D\n[x](#a-b-c) [x](../src) `[x](no)`\n```\n# E\n[x](no)\n```\n",
        "README.md": f"[x]({page}#d-1) [x](https://example.com/no)",
        "src/a.rs": f"// See {page}#d.",
    }
    if found := list(faults(sound)):
        sys.exit(f"links: a sound tree was refused: {found}")
    for name, text in [
        (page, "[x](#e)"),
        (page, "[`x`](src/a.rs)"),
        (page, "[x]: ../README.md#d"),
        ("README.md", "![x](a.svg)"),
        ("src/a.rs", missing),
        ("src/a.rs", f"{page}#d-2"),
    ]:
        if not any(faults(sound | {name: f"{sound[name]}\n{text}"})):
            sys.exit(f"links: {text!r} in {name} was accepted")


def main() -> None:
    self_test()
    root = Path(__file__).resolve().parents[2]
    files = {}
    for folder, below, names in os.walk(root):
        below[:] = set(below) - NOT_SOURCE
        for path in filter(Path.is_file, (Path(folder, name) for name in names)):
            files[path.relative_to(root).as_posix()] = path.read_text("utf-8", "replace")
    if found := list(faults(files)):
        sys.exit("\n".join(f"links: {fault}" for fault in found))


if __name__ == "__main__":
    main()
