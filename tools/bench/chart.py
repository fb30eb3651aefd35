"""The main workload as an SVG bar chart."""

from tools.bench.contenders import CONTENDERS
from tools.bench.results import Results

_PANELS = [
    ("per_second", "Thousand records a second", 1000),
    ("per_cpu_second", "Thousand per CPU second", 1000),
    ("peak_mib", "Peak MiB (less is better)", 1),
]
_LABELS, _PANEL, _BAR, _ROW, _TOP = 230, 230, 175, 28, 44


def svg(results: Results) -> str | None:
    """Draws the chart, or returns None if the main workload was not run."""
    names = [name for name in CONTENDERS if results.select("orders", name)]
    if not names:
        return None
    width, height = _LABELS + _PANEL * len(_PANELS), _TOP + _ROW * len(names) + 34
    # An opaque background keeps the chart readable on a dark page.
    shapes = [f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>']
    for row, name in enumerate(names):
        y = _TOP + row * _ROW + 14
        shapes.append(_text(_LABELS - 12, y, CONTENDERS[name].label, 'text-anchor="end"'))
    for column, (figure, title, unit) in enumerate(_PANELS):
        x = _LABELS + column * _PANEL
        shapes.append(_text(x, _TOP - 16, title, 'font-weight="600"'))
        spreads = {name: s for name in names if (s := results.spread("orders", name, figure))}
        scale = _BAR / max(spread.high for spread in spreads.values())
        for row, (name, spread) in enumerate(spreads.items()):
            y = _TOP + row * _ROW
            colour = "#1f78c1" if CONTENDERS[name].program == "lakekey" else "#b4bcc6"
            bar, low, high = (n * scale for n in (spread.median, spread.low, spread.high))
            shapes += [
                f'<rect x="{x}" y="{y}" width="{bar:.1f}" height="19" fill="{colour}"/>',
                f'<path d="M{x + low:.1f} {y + 9.5}H{x + high:.1f}" stroke="#1f2328"/>',
                _text(x + high + 6, y + 14, f"{spread.median / unit:,.0f}"),
            ]
    runs = results.select("orders", names[0])
    note = (
        f"{runs[0].records:,} orders of {runs[0].record_bytes:.0f} bytes. Bars are medians of"
        f" {len(runs)} rounds, and lines span the lowest to the highest."
    )
    shapes.append(_text(_LABELS, height - 14, note, 'fill="#59636e" font-size="12"'))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">'
    )
    title = "<title>Throughput and memory of lakekey and its peers</title>"
    return "\n".join([opening, title, *shapes, "</svg>"]) + "\n"


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{text}</text>'
