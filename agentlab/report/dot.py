"""A `Picture` in Graphviz's DOT language."""

from __future__ import annotations

from collections import Counter

from agentlab.report.drawing import BLACK, Picture

_SHAPES = {"circle": "ellipse", "square": "box", "diamond": "diamond", "pill": "box"}


def dot(picture: Picture) -> str:
    """A node is known by its label. Its rings are named beside it, as DOT has one outline style."""
    uses = Counter(node.label for node in picture.nodes)
    ids = [
        _quoted(node.label if uses[node.label] == 1 else f"{node.label}\t{index}")
        for index, node in enumerate(picture.nodes)
    ]
    lines = ["digraph {", "  rankdir=LR;"]
    for name, node in zip(ids, picture.nodes, strict=True):
        styles = ["filled", *["rounded"] * (node.shape == "pill"), *["dashed"] * node.dashed]
        attributes = _attributes(
            label=node.label,
            shape=_SHAPES[node.shape],
            style=",".join(styles),
            fillcolor=node.colours[0],
            fontcolor="white" if node.colours == (BLACK,) else "",
            color=node.rings[0].stroke.colour if node.rings else "",
            peripheries="2" if node.rings else "",
            xlabel="\n".join(ring.label for ring in node.rings),
        )
        lines.append(f"  {name} {attributes};")
    for edge in picture.edges:
        stroke = edge.style.line
        attributes = _attributes(
            color=stroke.colour,
            penwidth=f"{stroke.width:g}",
            style="" if not stroke.dashes else "dotted" if stroke.dashes[0] < 2 else "dashed",
            arrowhead="empty" if edge.style.hollow else "",
        )
        lines.append(f"  {ids[edge.source]} -> {ids[edge.target]} {attributes};")
    return "\n".join([*lines, "}"])


def _attributes(**values: str) -> str:
    return f"[{', '.join(f'{key}={_quoted(value)}' for key, value in values.items() if value)}]"


def _quoted(text: str) -> str:
    """Graphviz reads backslash codes and HTML entities even inside quotes."""
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
    return f'"{text.translate(str.maketrans(escapes))}"'
