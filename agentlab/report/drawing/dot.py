"""A `Picture` in Graphviz's DOT language."""

from collections import Counter

from agentlab.report.drawing.canvas import Stroke
from agentlab.report.drawing.graph import BLACK, Picture

_SHAPES = {"circle": "ellipse", "square": "box", "diamond": "diamond", "pill": "box"}


def dot(picture: Picture, caption: str) -> str:
    """A node is known by its label. DOT has one outline a node, so each ring is a named frame."""
    uses = Counter(node.label for node in picture.nodes)
    ids = [
        _quoted(node.label if uses[node.label] == 1 else f"{node.label}\t{index}")
        for index, node in enumerate(picture.nodes)
    ]
    lines = ["digraph {", "  rankdir=LR;", f"  label={_quoted(caption)};"]
    for index, (name, node) in enumerate(zip(ids, picture.nodes, strict=True)):
        attributes = _attributes(
            label=node.label,
            shape=_SHAPES[node.shape],
            style="filled,rounded" if node.shape == "pill" else "filled",
            fillcolor=";0.5:".join(node.colours[:2]),
            fontcolor="white" if node.colours == (BLACK,) else "",
        )
        lines.append(f"  {name} {attributes};")
        framed = name
        for depth, ring in enumerate(node.rings):
            text = {"label": ring.label, "fontcolor": ring.stroke.colour, "fontsize": "10"}
            frame = _attributes(**_line(ring.stroke), **text, margin="5")
            framed = f"subgraph cluster_{index}_{depth} {{ graph {frame}; {framed} }}"
        lines += [f"  {framed}"] if node.rings else []
    for edge in picture.edges:
        attributes = _attributes(**_line(edge.style.line))
        lines.append(f"  {ids[edge.source]} -> {ids[edge.target]} {attributes};")
    return "\n".join([*lines, "}"])


def _line(stroke: Stroke) -> dict[str, str]:
    style = "solid" if not stroke.dashes else "dotted" if stroke.dashes[0] < 2 else "dashed"
    return {"color": stroke.colour, "penwidth": f"{stroke.width:g}", "style": style}


def _attributes(**values: str) -> str:
    return f"[{', '.join(f'{key}={_quoted(value)}' for key, value in values.items() if value)}]"


def _quoted(text: str) -> str:
    """Graphviz reads backslash codes and HTML entities even inside quotes."""
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
    return f'"{text.translate(str.maketrans(escapes))}"'
