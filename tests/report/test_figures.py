import pytest

from agentlab.report.drawing import lettering
from agentlab.report.figures import plot, rendered


def drawn(name):
    with plot((2, 1)) as canvas:
        axes = canvas.subplots()
        axes.set_yticks([0], [name])
        axes.set_title(name)
        return rendered(canvas), axes.get_yticklabels()[0].get_text()


@pytest.mark.parametrize("names", [("天气", "交通"), ("\U0010fffc", "\U0010fffd")])
def test_names_in_any_script_can_be_told_apart(names):
    """A missing glyph would also raise a warning, which fails the test."""
    (first, label), (second, _) = map(drawn, names)
    assert first != second
    assert label == (names[0] if lettering.families(names[0]) else lettering.spelt(names[0]))
    assert lettering.spelt("a\n\U0010fffc") == "a\n[10FFFC]"
