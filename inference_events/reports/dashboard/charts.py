"""Static SVG from pygal. Colours and fonts come from the page's CSS, and legends are its HTML.

No text of the user's reaches a chart: only numbers, dates and our own words.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any

import pygal
from markupsafe import Markup

Point = tuple[int, float]

_FONT_SIZE = 12
_MAX_DOTS = 40


def bars(labels: Sequence[str], series: Sequence[Sequence[int]], width: int, height: int) -> Markup:
    """Stacked counts, with as many of the labels as fit."""
    step = ceil(len(labels) * (len(labels[0]) * 12 - 8) / width)
    chart = pygal.StackedBar(
        width=width,
        height=height,
        x_labels=labels,
        x_labels_major=labels[step // 2 :: step],
        show_minor_x_labels=False,
        order_min=0,
        **_settings(),
    )
    for counts in series:
        tips = (f"{label}: {count:,}" for label, count in zip(labels, counts, strict=True))
        chart.add("", [{"value": n, "label": tip} for n, tip in zip(counts, tips, strict=True)])
    return _svg(chart)


def ring(counts: Sequence[int]) -> Markup:
    chart = pygal.Pie(width=140, height=140, inner_radius=0.62, **_settings() | {"margin": 0})
    for count in counts:
        chart.add("", [{"value": count, "label": f"{count:,}"}])
    return _svg(chart)


def curve(points: Sequence[Point], marked: Sequence[Point]) -> Markup:
    """A line through the points, with a larger dot on those that are marked."""
    chart = pygal.XY(width=340, height=170, x_value_formatter=_short, **_settings())
    chart.add("", _tipped(points), dots_size=2.5 if len(points) <= _MAX_DOTS else 1)
    chart.add("", _tipped(marked), dots_size=5.5, stroke=False)
    return _svg(chart)


def _tipped(points: Sequence[Point]) -> list[dict[str, object]]:
    return [
        {"value": (_drawable(x), _drawable(y)), "label": f"step {x:,}: {y:.4g}"} for x, y in points
    ]


def _drawable(number: float) -> float:
    """pygal searches forever for ticks between 0.3 and 0.1 + 0.2, and fails on extreme numbers."""
    bounded = max(-1e15, min(round(number, 15), 1e15))
    return float(f"{bounded:.9g}")


def _settings() -> dict[str, Any]:
    return {
        "js": [],
        "css": [],
        "style": pygal.style.Style(label_font_size=_FONT_SIZE, major_label_font_size=_FONT_SIZE),
        "disable_xml_declaration": True,
        "show_legend": False,
        "truncate_label": -1,
        "margin": 8,
        "min_scale": 3,
        "max_scale": 6,
        "value_formatter": _short,
    }


def _short(number: float) -> str:
    for unit, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= unit:
            return f"{number / unit:.4g}{letter}"
    return f"{number:.4g}"


def _svg(chart: Any) -> Markup:
    chart.add_xml_filter(_make_static)
    return Markup(chart.render(is_unicode=True))


def _make_static(root: Any) -> Any:
    """Drop pygal's script and style, and turn its tooltips into the browser's own."""
    del root.attrib["id"]
    for parent in list(root.iter()):
        for child in list(parent):
            tag = child.tag.rpartition("}")[2] if isinstance(child.tag, str) else "comment"
            if tag == "desc" and child.get("class") == "label":
                child.tag = "title"
                child.attrib.clear()
            elif tag in ("comment", "defs", "desc", "title"):
                parent.remove(child)
    return root
