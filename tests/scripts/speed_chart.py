"""Draw docs/speed.svg from the first table of docs/speed.md. Run it from the project's root."""

import re
from pathlib import Path

ROW = re.compile(r"^\| ([^|]+) \|.*\*\*([\d.]+)x\*\*.*\*\*([\d.]+)x\*\* \|$", re.MULTILINE)
SERIES = (("Prefill", "#2563a8"), ("Decode", "#d9822b"))
LEFT, TOP, PLOT, BAR, PITCH = 215, 50, 460, 16, 46


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR}" fill="{colour}"/>'


def main() -> None:
    rows = ROW.findall(Path("docs/speed.md").read_text().split("\n## ")[0])
    unit = PLOT / max(float(ratio) for _, *ratios in rows for ratio in ratios)
    bottom, parity = TOP + PITCH * len(rows), LEFT + unit
    shapes = [text(12, 26, "Times llama.cpp's speed")]
    for index, (name, colour) in enumerate(SERIES):
        shapes += [bar(LEFT + 90 * index, 13, BAR, colour), text(LEFT + 90 * index + 22, 26, name)]
    for row, (name, *ratios) in enumerate(rows):
        shapes.append(text(LEFT - 10, TOP + PITCH * row + BAR + 5, name, "end"))
        for index, (ratio, (_, colour)) in enumerate(zip(ratios, SERIES, strict=True)):
            y, width = TOP + PITCH * row + (BAR + 1) * index, unit * float(ratio)
            shapes += [bar(LEFT, y, width, colour), text(LEFT + width + 6, y + 13, f"{ratio}x")]
    shapes.append(f'<path d="M{parity:.0f} {TOP - 6}V{bottom}" stroke="#222" stroke-dasharray="4 3"/>')
    shapes.append(text(parity, bottom + 16, "llama.cpp", "middle"))
    size = f'width="{LEFT + PLOT + 60}" height="{bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    Path("docs/speed.svg").write_text("\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"]))


if __name__ == "__main__":
    main()
