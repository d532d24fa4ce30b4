"""Draws the medians that compare.py saved: python -m benchmarks.chart MEDIANS.json > chart.svg"""

import json
import sys
from pathlib import Path

from benchmarks.compare import DURABLE

NAMES = {"dbos": "DBOS", "langgraph": "LangGraph", "aegra": "Aegra", "agno": "Agno", "maf": "Agent Framework"}
NAMES |= {"restate": "Restate", "temporal": "Temporal", "plain": "plain FastAPI"}
PANELS = ["burst: CPU ms a turn", "paced: CPU ms a turn", "fast: CPU ms a turn", "single: ms for a turn"]
WIDTH, LABEL, BAR, ROW = 400, 125, 215, 22


def panel(title, medians, left, top):
    values = sorted((figures[title], server) for server, figures in medians.items() if title in figures)
    yield f'<text x="{left}" y="{top}" font-weight="bold">{title}</text>'
    for number, (value, server) in enumerate(values, 1):
        y, length = top + number * ROW, max(BAR * value / values[-1][0], 2)
        colour = "#3b4fd8" if server == "turnlog" else "#5f6675" if server in DURABLE else "#c3c8d2"
        yield f'<text x="{left}" y="{y}">{NAMES.get(server, server)}</text>'
        yield f'<rect x="{left + LABEL}" y="{y - 12}" width="{length:.0f}" height="15" rx="2" fill="{colour}"/>'
        yield f'<text x="{left + LABEL + length + 6:.0f}" y="{y}">{value:.0f}</text>'


def main():
    medians = json.loads(Path(sys.argv[1]).read_text())
    tall = (len(medians) + 2) * ROW
    height = 2 * tall + 40
    size = f'width="{2 * WIDTH + 20}" height="{height}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#1c2030">')
    print(f'<rect {size} fill="#fff"/>')
    for index, title in enumerate(PANELS):
        print(*panel(title, medians, 20 + index % 2 * WIDTH, 28 + index // 2 * tall), sep="\n")
    print(f'<text x="20" y="{height - 16}">Shorter is better. Pale bars do not survive a crash.</text>\n</svg>')


if __name__ == "__main__":
    main()
