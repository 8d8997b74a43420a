"""Draws docs/speed.svg from the table of peers in docs/performance.md."""

import math
import re
from pathlib import Path

DOCS = Path(__file__).parent.parent.parent / "docs"
LEFT, DOUBLING, ROW = 330, 60, 20


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{words}</text>'


table = (DOCS / "performance.md").read_text().split("## Beside the peers")[1].split("\n## ")[0]
rows = re.findall(r"^\| (.*?) \|.* ([\d.]+) \|$", table, re.MULTILINE)
bottom = ROW * (len(rows) + 2)
parts = ['<rect width="100%" height="100%" fill="white"/>']
parts.append(text(LEFT, 16, "Times as fast as the fastest peer; the goal is 2×"))
for doublings in range(7):
    x = LEFT + DOUBLING * doublings
    colour = "#444" if doublings == 1 else "#ddd"
    parts.append(f'<path d="M{x} 28V{bottom - 8}" stroke="{colour}"/>')
    parts.append(text(x, bottom + 6, f"{2**doublings}×", "middle"))
for index, (work, ratio) in enumerate(rows):
    y = ROW * (index + 2)
    end = LEFT + DOUBLING * math.log2(float(ratio))
    parts.append(f'<path d="M{LEFT} {y - 4}H{end:.0f}" stroke="#2b6cb0" stroke-width="12"/>')
    parts += [text(LEFT - 8, y, work, "end"), text(max(end, LEFT) + 5, y, ratio)]
(DOCS / "speed.svg").write_text(
    f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + 16}" '
    'font-family="sans-serif" font-size="12">\n' + "\n".join(parts) + "\n</svg>\n"
)
