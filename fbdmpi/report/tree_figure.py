"""A dated tree. Up to a limit each taxon has a row and its name; beyond it the tree is an overview on one page."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from fbdmpi.report import canvas
from fbdmpi.report.canvas import BLUE, GREY, HEADROOM, INK, ORANGE, Canvas, text_width
from fbdmpi.report.time_scale import TimeScale
from fbdmpi.summaries.summary_tree import SummaryTree

MOST_NAMED = 600
MOST_VECTOR = 3_000  # taxa; more would make a file of megabytes, so their lines become an image
FEW_CLADES = 15  # so few are named even where the branch is shorter than the name
SUPPORTS = ((0.95, INK, "Support ≥ 0.95"), (0.75, "#A8A8A8", "≥ 0.75"), (0.0, "white", "< 0.75"))
PALE_BLUE, PALE_ORANGE = "#9CC7E4", "#F6CDA8"
Array = NDArray[np.float64]


def tree_figure(tree: SummaryTree, scale: TimeScale, ranges: Array, clades: dict[int, str]) -> Figure:
    """`ranges` is [taxon, young | old]: what its prior allows. `clades` names nodes."""
    tips = len(tree.names)
    is_named = tips <= MOST_NAMED
    font, row = (8, min(0.3, 5.4 / tips)) if tips <= 30 else (6.5, 0.115)
    old = min(max(tree.hpd.max(), tree.age[-1], ranges.max()), 2 * tree.age[-1]) * 1.02
    young = max(0.0, min(ranges.min(), tree.hpd.min()) - 0.02 * (old - ranges.min()))
    labels = [canvas.label(name) for name in tree.names] if is_named else []
    ends = np.minimum(ranges[:, 0], tree.hpd[:tips, 0])  # where names begin
    widths = np.array([text_width(text, font) + 0.12 for text in labels] or [0.2])
    across = max(canvas.WIDTH, 4.5 + widths.max())
    room = (across - widths.max() - 0.15) * (ends[: len(widths)] - young) / (old - young) * is_named
    width, height = across - 0.15 - max((widths - room).max(), 0.15), max(row * (tips + 1), 1.2) if is_named else 7.5
    is_tall = height > 8
    figure = Canvas(figsize=(across, scale.height + height + HEADROOM + 0.24 + (scale.height - 0.2) * is_tall))
    axes = canvas.axes_at(figure, 0.15, scale.height, width, height)
    y = _rows(tree, is_named)
    margin = 1 if is_named else y.max() / 100
    axes.set(ylim=(y.max() + margin, -margin), yticks=[])
    axes.spines["left"].set_visible(False)
    scale.draw(axes, young, old, also_above=is_tall)
    if is_named:
        handles = _in_full(axes, tree, y, ranges)
        _name_taxa(axes, tree, y, labels, ends, font)
        _label_nodes(axes, tree, y, clades, font - 1.2)
    else:
        handles = _overview(axes, tree, y)
    canvas.legend(figure, handles, len(handles))
    return figure


def _rows(tree: SummaryTree, is_named: bool) -> Array:
    """A lineage runs straight through its sampled ancestor, which has a row only for its name."""
    tips, is_ancestor, y = len(tree.names), tree.is_ancestor.tolist(), np.zeros(len(tree.parent))
    order = [node for node in tree.preorder if node < tips and (is_named or not is_ancestor[node])]
    y[order] = np.arange(len(order))
    for node in range(tips, len(y)):
        rows = [y[child] for child in tree.children[node] if child >= tips or not is_ancestor[child]]
        y[node] = (min(rows) + max(rows)) / 2
    return y


def _segments(axes: Axes, x: tuple[Array, Array], y: tuple[Array, Array], **look: Any) -> list[Line2D]:
    """As one broken line, which is far smaller in a file than a line each. Nothing if there are none."""
    gaps = np.full(len(x[0]), np.nan)
    points = np.column_stack([*x, gaps]).ravel(), np.column_stack([*y, gaps]).ravel()
    return axes.plot(*points, **{"solid_capstyle": "butt", **look}) if gaps.size else []


def _dots(axes: Axes, x: Array, y: Array, marker: str, size: float, **look: Any) -> list[Line2D]:
    look = {"markeredgewidth": 0.5, "zorder": 4, "clip_on": False, **look}
    return axes.plot(x, y, linestyle="", marker=marker, markersize=size, **look) if x.size else []


def _branches(axes: Axes, tree: SummaryTree, y: Array, chosen: NDArray[np.bool_], **look: Any) -> list[Line2D]:
    nodes = np.flatnonzero(chosen[:-1] & (tree.age[tree.parent] > tree.age)[:-1])
    above, look = tree.parent[nodes], {"solid_capstyle": "projecting", "zorder": 3, **look}
    _segments(axes, (tree.age[above], tree.age[above]), (y[above], y[nodes]), **look)
    return _segments(axes, (tree.age[above], tree.age[nodes]), (y[nodes], y[nodes]), **look)


def _in_full(axes: Axes, tree: SummaryTree, y: Array, ranges: Array) -> list[Line2D]:
    """Returns what the legend explains."""
    tips, age, (low, high) = len(tree.names), tree.age, tree.hpd.T
    fossils = np.flatnonzero(~np.isnan(tree.ancestor_probability))
    ancestors, ends = np.flatnonzero(tree.is_ancestor), np.flatnonzero(tree.ancestor_probability <= 0.5)
    unplaced = np.flatnonzero((tree.ancestor_probability > 0.5) & ~tree.is_ancestor)
    splits = np.array([node for node in range(tips, len(y)) if (age[tree.children[node]] < age[node]).sum() > 1], int)
    vague = fossils[ranges[fossils, 0] < ranges[fossils, 1]]
    _branches(axes, tree, y, np.ones(len(y), bool), color=INK, linewidth=0.7)
    look: dict[str, Any] = {"linewidth": 3.6, "zorder": 2}
    shown = _segments(axes, (low[splits], high[splits]), (y[splits],) * 2, color=PALE_BLUE, label="95% HPD", **look)
    upper = np.inf
    for least, colour, text in SUPPORTS:
        nodes, upper = splits[(tree.support[splits] >= least) & (tree.support[splits] < upper)], least
        text = text if len(shown) > 1 or least == SUPPORTS[0][0] else f"Support {text}"
        shown += _dots(axes, age[nodes], y[nodes], "o", 3.2, color=colour, markeredgecolor=INK, label=text)
    spans = ranges[vague, 0], ranges[vague, 1]
    shown += _segments(axes, spans, (y[vague],) * 2, color=PALE_ORANGE, label="Fossil's range", **look | {"zorder": 1})
    shown += _dots(axes, age[ends], y[ends], "s", 2.4, color=ORANGE, label="Fossil")
    on = y[tree.parent[ancestors]]
    _segments(axes, (age[ancestors],) * 2, (on, y[ancestors]), color=ORANGE, linewidth=0.6, linestyle=":", zorder=3)
    shown += _dots(axes, age[ancestors], on, "D", 3.4, color=ORANGE, zorder=5, label="Ancestor")
    look = {"color": "white", "markeredgecolor": ORANGE, "markeredgewidth": 0.8, "label": "Unplaced ancestor"}
    return shown + _dots(axes, age[unplaced], y[unplaced], "D", 3.2, **look)


def _name_taxa(axes: Axes, tree: SummaryTree, y: Array, labels: list[str], ends: Array, font: float) -> None:
    old, young = axes.get_xlim()
    gap = 0.055 * (old - young) / canvas.inches(axes)[0]
    for tip, text in enumerate(labels):
        colour = INK if np.isnan(tree.ancestor_probability[tip]) else "#A34700"
        axes.text(ends[tip] - gap, y[tip], text, size=font, va="center_baseline", color=colour)


def _label_nodes(axes: Axes, tree: SummaryTree, y: Array, clades: dict[int, str], font: float) -> None:
    """A clade's name, and support that is not high, beside the branch, where they cover no label, bar or branch."""
    (old, young), (bottom, top), (width, height) = axes.get_xlim(), axes.get_ylim(), canvas.inches(axes)
    per_age, per_row, line = width / (old - young), height / (bottom - top), font / 72
    x, level = (old - tree.age) * per_age, y * per_row  # in inches from the top left
    start, (end, reach) = np.append(x[tree.parent[:-1]], 0), ((old - tree.hpd) * per_age).T
    taken = np.column_stack([np.minimum(start, reach), np.maximum(x, end), level - 0.025, level + 0.025])
    wanted = [(node, canvas.label(name, 40), BLUE) for node, name in clades.items() if node >= len(tree.names)]
    doubtful = np.flatnonzero(tree.support < SUPPORTS[0][0]).tolist()
    wanted += [(node, f"{tree.support[node]:.2f}", "#555555") for node in doubtful]
    for node, text, colour in wanted:
        right, length = x[node] - 0.035, text_width(text, font)
        middles = level[node] + (line / 2 + 0.03) * np.array([1, -1] if colour == BLUE else [-1, 1])
        boxes = [(right - length, right, middle - 0.4 * line, middle + 0.4 * line) for middle in middles]
        free = [box for box in boxes if box[0] > start[node] + 0.02 and not _covers(box, taken)]
        if not free and colour == BLUE and len(clades) <= FEW_CLADES:
            free = [box for box in boxes if box[0] > -0.1 and not _covers(box, taken[len(x) :])]
            free.sort(key=lambda box: _covers(box, taken))
        if free:
            taken = np.vstack([taken, free[0]])
            crosses = free[0][0] <= start[node] + 0.02
            backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 0.4} if crosses else None
            look: dict[str, Any] = {"size": font, "ha": "right", "va": "center", "bbox": backing, "zorder": 3.5}
            axes.text(old - right / per_age, sum(free[0][2:]) / 2 / per_row, text, color=colour, **look)


def _covers(box: tuple[float, float, float, float], others: Array) -> bool:
    """A box is its left, right, top and bottom."""
    left, right, top, bottom = others.T
    return bool(((box[0] < right) & (left < box[1]) & (box[2] < bottom) & (top < box[3])).any())


def _overview(axes: Axes, tree: SummaryTree, y: Array) -> list[Line2D]:
    tips, is_fossil = len(tree.names), ~np.isnan(tree.ancestor_probability)
    survives = np.append(~is_fossil, np.zeros(len(y) - tips, bool))
    for node, above in enumerate(tree.parent[:-1].tolist()):
        survives[above] |= survives[node]
    look: dict[str, Any] = {"rasterized": tips > MOST_VECTOR}
    thin, dot = (0.15, 0.9) if tips > MOST_VECTOR else (0.35, 1.8)
    _branches(axes, tree, y, ~survives, color=GREY, linewidth=thin, **look)
    _branches(axes, tree, y, survives, color=INK, linewidth=0.7 if tips - is_fossil.sum() < 200 else 0.3, **look)
    ends, ancestors = np.flatnonzero(is_fossil & ~tree.is_ancestor), np.flatnonzero(tree.is_ancestor)
    look |= {"markeredgewidth": 0}
    _dots(axes, tree.age[ends], y[ends], "o", dot, color=ORANGE, **look)
    _dots(axes, tree.age[ancestors], y[tree.parent[ancestors]], "D", dot, color=BLUE, **look)
    keys: list[tuple[Any, dict[str, Any]]] = [
        (survives.any(), {"color": INK, "label": "Leads to an extant taxon"}),
        (not survives.all(), {"color": GREY, "linewidth": 0.6, "label": "Leads to fossils only"}),
        (ends.size, {"color": ORANGE, "marker": "o", "linestyle": "", "label": "Fossil"}),
        (ancestors.size, {"color": BLUE, "marker": "D", "linestyle": "", "label": "Sampled ancestor"}),
    ]
    return [Line2D([], [], markersize=3, **key) for is_used, key in keys if is_used]
