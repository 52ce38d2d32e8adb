"""The brute-force Algorithm 1, on rules whose answer can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from agentlab.experiments import rule_families, yardstick
from agentlab.experiments.rule_systems import Layout, RuleSystem, best, rule_system

from agentlab import Offer, Table

MOUSE = Layout(dict.fromkeys("DXU", 2), {"D": (), "X": ("D",), "U": ("X",)}, "D")
USUAL = {
    "X": Table(["D"], [[0.75, 0.25], [0.25, 0.75]]),
    "U": Table(["X"], [[0.9, 0.1], [0.1, 0.9]]),
}
RULES = {
    "maximiser": (lambda facts: best(facts.mean("U")), {"X": (1, 0, 0), "U": (1, 1, 0)}, "agent"),
    "wants X": (lambda facts: best(facts.mean("X")), {"X": (1, 1, 0), "U": (0, 0, 0)}, "agent"),
    "imitator": (lambda facts: facts.table("U")[0], {"X": (0, 0, 0), "U": (1, 1, 1)}, "not_agent"),
    "rock": (lambda _: np.array([1, 0]), {"X": (0, 0, 0), "U": (0, 0, 0)}, "not_agent"),
    "half-hearted": (
        lambda facts: 0.4 * best(facts.mean("U")) + 0.3,
        {"X": (0.4, 0, 0), "U": (0.4, 0.4, 0)},
        "borderline",
    ),
}


@pytest.mark.parametrize("name", RULES)
def test_rules_in_the_mouses_world(name, monkeypatch):
    monkeypatch.setattr(yardstick, "GRID", {2: 24})
    rule, effects, verdict = RULES[name]
    found = yardstick.algorithm_1(RuleSystem(MOUSE, rule, USUAL, {}, {}, "none", "DXU"))
    for source, expected in effects.items():
        assert tuple(vars(found[source]).values()) == pytest.approx(expected, abs=1e-6)
    assert yardstick.verdict(found, 0.25) == verdict


@pytest.mark.parametrize("family", rule_families.FAMILIES)
def test_a_generated_system_settles_on_its_exact_rule_on_average(family):
    system = replace(rule_system(family, 1), noise="by seed")
    layout, decision = system.layout, system.layout.decision
    exact = system.policy({v: layout.spread(v, system.usual[v]) for v in layout.others}, 1)
    rules = [system.settle({}, seed).mechanisms[decision].rows for seed in range(300)]
    assert np.abs(np.mean(rules, axis=0) - exact).max() < 0.12


def test_the_generator_repeats_and_covers_every_mix_of_offers():
    systems = [rule_system(rule_families.maximiser, seed) for seed in range(400)]
    assert systems[7].usual == rule_system(rule_families.maximiser, 7).usual
    offers = [offer for system in systems for offer in system.offered.values()]
    assert len({(offer.kinds, bool(offer.named)) for offer in offers}) == 2 ** (
        len(Offer().kinds) + 1
    )
    assert {len(system.variables) for system in systems} == {2, 3, 4}
