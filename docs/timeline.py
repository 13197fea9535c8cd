"""timeline.py TRACE.json START LENGTH: draws that many milliseconds of a monitor's trace as SVG, on standard output."""

import html
import json
import sys

COLOURS = {"launch": "#d1495b", "copy": "#00798c", "call": "#edae49", "runtime": "#9aa5b1", "submit": "#30343f"}
LEGEND = {"launch": "kernel", "copy": "copy", "call": "host function", "runtime": "waiting", "submit": "submitting"}
LEFT, WIDTH, ROW = 90, 780, 34


def main(path, start, length):
    with open(path, encoding="utf-8") as file:
        events = json.load(file)["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    top = {track: 12 + ROW * row for row, track in enumerate(tracks)}
    bottom = 12 + ROW * len(tracks)

    def x(microseconds):
        return LEFT + WIDTH * min(max((microseconds / 1000 - start) / length, 0), 1)

    def text(left, base, words, anchor="start"):
        print(f'<text x="{left:.0f}" y="{base}" text-anchor="{anchor}">{html.escape(words)}</text>')

    def box(left, y, width, height, colour):
        print(f'<rect x="{left:.1f}" y="{y}" width="{max(width, 0.7):.1f}" height="{height}" fill="{colour}"/>')

    size = LEFT + WIDTH + 30, bottom + 45
    print('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">' % size)
    box(0, 0, *size, "white")
    for track, name in tracks.items():
        text(LEFT - 8, top[track] + 15, name, "end")
    for e in events:
        if e["ph"] == "X" and e["cat"] in COLOURS and x(e["ts"]) < x(e["ts"] + e["dur"]):
            box(x(e["ts"]), top[e["tid"]], x(e["ts"] + e["dur"]) - x(e["ts"]), 22, COLOURS[e["cat"]])
    sources = {e["id"]: e for e in events if e["ph"] == "s"}
    for e in events:
        if e["ph"] == "f" and LEFT < x((source := sources[e["id"]])["ts"]) and x(e["ts"]) < LEFT + WIDTH:
            line = x(source["ts"]), top[source["tid"]] + 22, x(e["ts"]), top[e["tid"]]
            print('<path d="M%.1f %dL%.1f %d" stroke="#30343f" stroke-opacity=".25"/>' % line)
    for step in range(6):
        text(LEFT + WIDTH * step / 5, bottom + 8, f"{start + length * step / 5:g} ms", "middle")
    for place, (category, words) in enumerate(LEGEND.items()):
        box(LEFT + 130 * place, bottom + 22, 12, 12, COLOURS[category])
        text(LEFT + 130 * place + 18, bottom + 32, words)
    print("</svg>")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]))
