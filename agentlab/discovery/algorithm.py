"""Algorithm 1 of Kenton et al., "Discovering Agents", for real learners and finite samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from agentlab.discovery import given
from agentlab.discovery.edges import edges_into, edges_not_ruled_out
from agentlab.discovery.inquiry import Inquiry
from agentlab.discovery.interventions import Interventions
from agentlab.discovery.metered import metered_edges_into
from agentlab.discovery.objects import Inputs, find_inputs, object_graph, random_arms
from agentlab.discovery.random_settings import RandomSettings
from agentlab.discovery.screen import screen
from agentlab.discovery.settings import Settings
from agentlab.discovery.shifts import ShiftTest
from agentlab.discovery.soundness import check_opaque, check_tables
from agentlab.engine.budgets import STEP, schedule
from agentlab.engine.findings import Finding
from agentlab.engine.plans import Plan, together
from agentlab.engine.tester import Evidence, Tester
from agentlab.model.graphs import Diagram
from agentlab.protocol import Extendable, Metered, System
from agentlab.runs.seeds import generator
from agentlab.stats.spending import AlphaSpending

EPISODE_SHARE = 0.05
"""The share of alpha for the object graph and the screen, and again for the object edges' effects.
Adaptive mechanisms split the rest."""


@dataclass(frozen=True)
class Study:
    """The mechanised causal graph, as its evidence."""

    offered: Interventions
    objects: Diagram
    inputs: Mapping[str, Inputs]
    idle_changes: Sequence[str]
    screened: Mapping[str, int]
    world: given.GivenWorld
    findings: Sequence[Finding]
    evidence: Sequence[Evidence]


def edge_labelled_graph(
    system: System,
    offered: Interventions,
    settings: Settings,
    on_stage: Callable[[str, float], None],
) -> Plan[Study]:
    """`on_stage` is told what is being done, and roughly what share of the work is behind.
    Of `system`, only its budgets are read: experiments are the runner's to carry out."""
    seed, budget, alpha = settings.seed, settings.budget, settings.alpha * EPISODE_SHARE
    multipliers = schedule(STEP, budget.max_effort if isinstance(system, Extendable) else 1)
    shift_test = ShiftTest(offered.variables, seed, settings.margin, alpha)

    on_stage("object edges", 0)
    yield from check_tables(offered, {}, seed)
    inputs = yield from find_inputs(offered, shift_test, random := random_arms(offered, seed))
    objects = object_graph(inputs)
    yield from check_tables(offered, objects.parents, seed)
    idle = yield from together(
        check_opaque(offered, v, parents, shift_test, random)
        for v, parents in objects.parents.items()
    )

    on_stage("which mechanisms adapt", 0.1)
    draw = RandomSettings(offered, objects, generator(seed, "screen"))
    adaptive, screened = yield from screen(draw, shift_test, multipliers[-1])
    offered = replace(offered, adaptive=adaptive)

    on_stage("the world as it is", 0.2)
    unsure = [v for v, found in inputs.items() if v in offered.without_random or not found.complete]
    world = yield from given.observe(offered, objects, unsure, seed, alpha)

    findings: list[Finding] = []
    evidence: list[Evidence] = []

    def study(target: str) -> Plan[None]:
        share = (settings.alpha - 2 * alpha) / len(adaptive)
        metered = target in offered.metered
        spending = AlphaSpending(
            share, 2 * len(inputs) if metered else len(inputs) + budget.blind_settings
        )
        tester = Tester(seed, settings.margin, budget.max_pairs, spending, multipliers, evidence)
        inquiry = Inquiry(target, objects, offered, world, tester, budget)
        if metered and isinstance(system, Metered):
            plan = metered_edges_into(inquiry, unsure, system, target == paid[-1])
        else:
            plan = edges_into(inquiry, inputs, unsure)
        findings.extend((yield from plan))
        on_stage("mechanism edges", 0.25 + 0.75 * len(findings) / len(adaptive) / len(inputs))

    on_stage("mechanism edges", 0.25)
    paid = [name for name in adaptive if name in offered.metered]
    yield from together(study(name) for name in adaptive if name not in paid)
    for name in paid:  # one at a time, since they share a budget
        yield from study(name)
    findings.sort(key=lambda finding: adaptive.index(finding.target))
    findings += edges_not_ruled_out(offered, objects)
    changes = [change for some in idle for change in some]
    return Study(offered, objects, inputs, changes, screened, world, findings, evidence)
