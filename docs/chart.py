"""chart.py >chart.svg: draws the first table of benchmarks.md as bars."""

import html
import math
import pathlib
import re

LEFT, DECADE, ROW = 290, 125, 26

page = pathlib.Path(__file__).with_name("benchmarks.md").read_text()
table = re.search(r"\|---.*\n((?:\|.*\n)+)", page)[1]
rows = sorted((float(time.replace(",", "")), name.replace("`", "")) for name, time in re.findall(r"^\| (.*?) \| (.*?) \|", table, re.M))
bottom = 40 + ROW * len(rows)

print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 820 {bottom + 30}" font-family="sans-serif" font-size="13">')
print(f'<rect width="820" height="{bottom + 30}" fill="white"/>')
print(f'<text x="{LEFT}" y="20" font-weight="bold">Nanoseconds for each streamed launch, on a logarithmic scale</text>')
for power in range(5):
    x = LEFT + DECADE * power
    print(f'<path d="M{x} 32V{bottom}" stroke="#d5dae0"/><text x="{x}" y="{bottom + 18}" text-anchor="middle">{10**power:,}</text>')
for number, (time, name) in enumerate(rows):
    top, width = 38 + ROW * number, DECADE * math.log10(time)
    colour = "#d1495b" if name.startswith("Hawser") else "#9aa5b1"
    print(f'<text x="{LEFT - 8}" y="{top + 14}" text-anchor="end">{html.escape(name)}</text>')
    print(f'<rect x="{LEFT}" y="{top}" width="{width:.0f}" height="18" fill="{colour}"/>')
    print(f'<text x="{LEFT + width + 6:.0f}" y="{top + 14}">{time:,g}</text>')
print("</svg>")
