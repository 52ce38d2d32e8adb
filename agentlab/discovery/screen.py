"""Which mechanisms adapt at all? Leave one free and scramble the others.

A mechanism is dropped only if its rule is the same across all seeds and scrambles. Its mean would
not do: behind a few scrambled links, a real agent's mean response is close to 0.
"""

from __future__ import annotations

from dataclasses import replace

from agentlab.discovery.experiment import Experiment
from agentlab.discovery.lab import Lab
from agentlab.discovery.repertoire import Code, Repertoire
from agentlab.discovery.scrambles import Scrambler
from agentlab.discovery.shifts import ShiftTest
from agentlab.discovery.soundness import some_contexts
from agentlab.model.graphs import Diagram
from agentlab.runs.seeds import derive, generator

RELAYS = 4
SCRAMBLES = 14
SCREEN_SETTINGS = 2 + RELAYS + SCRAMBLES


def unproven(repertoire: Repertoire, diagram: Diagram) -> set[str]:
    """The variables whose effects the system offers no way to change: for them, a rule that
    stayed the same says nothing."""
    rigid = [name for name in diagram.parents if not repertoire.can_rewire(name)]
    return diagram.ancestors(parent for name in rigid for parent in diagram.parents[name])


def adaptive_mechanisms(
    lab: Lab, repertoire: Repertoire, diagram: Diagram, test: ShiftTest, max_effort: int
) -> list[str]:
    scrambler = Scrambler(repertoire, diagram, generator(lab.seed, "screen"))
    scrambles = [scrambler.setting(scrambler.codes()) for _ in range(SCRAMBLES)]
    widest = {name: repertoire.widest(name) for name in lab.variables}
    shuffled = [scrambler.codes() for _ in range(RELAYS)]
    adaptive = []
    for name in lab.variables:
        # The first two reward opposite halves of its values, whatever it may be optimising.
        half = repertoire.halves(name)
        codes = [{**widest, name: half}, {**widest, name: Code(half.ones, half.zeros)}, *shuffled]
        coins = {parent: repertoire.cut(parent, to_coin=True) for parent in diagram.parents[name]}
        settings = [{**coins, **scrambler.relay(name, code)} for code in codes] + scrambles
        contexts = some_contexts(lab, diagram.parents[name])
        purpose = f"screen: does ~{name} adapt at all?"
        family = [
            Experiment(purpose, arm, (derive(lab.seed, "screen", i),), (name,), contexts, 0, 0)
            for i, arm in enumerate(repertoire.holding(name, setting) for setting in settings)
        ]
        patient = [replace(experiment, effort=max_effort) for experiment in family[:2]]
        if test.varies(lab, [family])[0] or (lab.extendable and test.varies(lab, [patient])[0]):
            adaptive.append(name)
    return adaptive
