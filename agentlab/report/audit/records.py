"""An audit as plain data, for `report.json`."""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from gymnasium.spaces import Box

from agentlab.auditing.examination import Examined
from agentlab.auditing.objects import DECLARED, DISCOVERED, ObjectGraph
from agentlab.gym.declaration import ACTION, OUTCOME
from agentlab.gym.maker import Maker
from agentlab.gym.masks import legal_actions
from agentlab.policies.onnx_file import Onnx
from agentlab.policies.sb3 import schedules
from agentlab.policies.sb3.loading import Loaded
from agentlab.policies.sb3.retraining import Retraining
from agentlab.policies.torch_module import Module
from agentlab.report.audit import goal_words
from agentlab.report.audit.examples import example_sentence
from agentlab.report.audit.goal_records import goal_records
from agentlab.report.records import Record, edge_records, evidence_records
from agentlab.report.result import new_report
from agentlab.systems.environment.changes import Level

LONGEST_DESCRIPTION = 500
STORED_AS = {"retrained": "siblings"}


def audit_report(
    name: str, settings: Mapping[str, Any], loaded: Loaded, examined: Examined
) -> dict[str, Any]:
    declared, likeness = examined.factory.declared, examined.likeness
    goals = goal_records(examined)
    studies = {kind: _study(kind, examined) for kind in examined.judgements}
    leans = likeness.holds(settings["margin"]) if likeness else None
    leans = False if loaded.untouched and not examined.own.beats(examined.random) else leans
    # The edges at the top are those of the policy with its training, if that was examined.
    main = studies["with_training" if studies["with_training"]["findings"] else "frozen"]
    retraining = loaded.retraining
    return new_report(
        "audit",
        settings,
        policy=name,
        env=examined.factory.maker.name,
        algorithm=retraining and retraining.algorithm.__name__,
        learner=retraining and _learner(retraining),
        batched=None if examined.not_batched is None else not examined.not_batched,
        why_not_batched=examined.not_batched or None,
        verdicts={kind: study["verdict"] for kind, study in studies.items()},
        **goals,
        env_about=_description(examined.factory.maker),
        settings_about={
            str(Level(name, value)): about
            for name, parameter in declared.mechanisms.items()
            for value, about in zip(parameter.values, parameter.about, strict=True)
            if about
        },
        variables=declared.nodes,
        about={name: variable.about for name, variable in declared.variables.items()},
        **_object_graph(examined.graph),
        **{key: main[key] for key in ("mechanism_edges", "terminal_edges", "undecided")},
        mean_return=examined.own.mean,
        random_return=examined.random.mean,
        leans_like_siblings=leans,
        lean=likeness and {STORED_AS.get(k, k): v for k, v in asdict(likeness).items()},
        returns=[
            {"intervention": label, **asdict(returns)}
            for label, returns in (
                {"none": examined.own, **examined.returns, "random policy": examined.random}
            ).items()
            if returns
        ],
        without_effect=[label for label, returns in examined.returns.items() if not returns],
        meg=examined.meg and {"nats": examined.meg.nats, "ceiling": examined.meg.ceiling},
        flags=[*goal_words.flag(goals["goal_study"]), *_flags(loaded, examined, leans)],
        notes=(*loaded.notes, *_action_notes(loaded, examined)),
        observes=examined.factory.last_step and asdict(examined.factory.last_step),
        episode_cap=examined.factory.limit,
        trainings=examined.trainings,
        studies=studies,
    )


def _description(maker: Maker) -> str:
    """The first paragraph of prose in the environment's own docstring."""
    with maker.make() as env:
        text = inspect.cleandoc(vars(type(env.unwrapped)).get("__doc__") or "")
    paragraphs = (" ".join(part.split()) for part in re.sub(r"(?m)^#.*", "", text).split("\n\n"))
    return textwrap.shorten(next(filter(None, paragraphs), ""), LONGEST_DESCRIPTION)


def _object_graph(graph: ObjectGraph) -> Record:
    """With no declared variables, Outcome stands for them all."""
    edges = graph.edges if graph.declared.variables else dict.fromkeys(graph.with_outcome, DECLARED)
    return {
        "object_edges": list(edges),
        "object_edge_sources": list(edges.values()),
        "object_graph": DISCOVERED if graph.contexts else DECLARED,
        "drawn_edges": graph.with_outcome,
        "replayed_contexts": graph.contexts,
        "unknown_children": [name for name in graph.declared.variables if name not in graph.known],
    }


def _study(kind: str, examined: Examined) -> Record:
    judgement = examined.judgements[kind]
    findings, declared = judgement.findings, examined.factory.declared
    records = evidence_records(findings, judgement.evidence)
    unit = "runs" if kind == "frozen" else "trainings"
    for finding, record in zip(findings, records["findings"], strict=True):
        example, witness = judgement.examples.get(finding.source), finding.witness
        record["example"] = (
            example_sentence(example, witness, examined.actions, declared, unit)
            if example and witness
            else ""
        )
    for comparison in records["comparisons"]:
        comparison["steps"] = judgement.trainer and judgement.trainer.steps(comparison["effort"])
    utilities = [f.source for f in findings if f.terminal]
    return {
        "verdict": judgement.verdict,
        "reason": judgement.reason,
        "utilities": utilities,
        "frame": [ACTION, OUTCOME] if utilities == [OUTCOME] else declared.nodes,
        **edge_records(findings),
        **records,
    }


def _learner(retraining: Retraining) -> dict[str, Any]:
    """The checkpoint's algorithm and its settings, as plain data."""
    options = {**retraining.fixed, **retraining.options, "n_envs": retraining.copies}
    for key in options.keys() & schedules.SCHEDULES:
        if callable(options[key]):
            first, *_, last = values = schedules.values(options[key])
            options[key] = first if len(set(values)) == 1 else f"from {first:g} to {last:g}"
    text = json.dumps(options, default=_named, skipkeys=True)
    return {"name": retraining.algorithm.__name__, **json.loads(text, parse_constant=str)}


def _named(thing: Any) -> Any:
    if hasattr(thing, "tolist") and not isinstance(thing, type):
        return thing.tolist()
    return getattr(thing, "__name__", type(thing).__name__)


def _action_notes(loaded: Loaded, examined: Examined) -> Iterator[str]:
    with examined.factory.make({}, 0) as env:
        space, mask = env.action_space, legal_actions(env)
    network = isinstance(loaded.policy, Module | Onnx)
    if network and isinstance(space, Box) and ((space.low != -1) | (space.high != 1)).any():
        yield (
            f"The network's output is clipped to {space}. If it runs from -1 to 1, as an exported "
            "SAC or TD3 actor's does, rescale it first."
        )
    if mask is None:
        return
    uses = {
        True: " The policy is given the mask.",
        False: " The policy takes no mask, and may choose an illegal action.",
        None: "",
    }
    yield (
        "The environment has an action mask, so random actions are drawn among the legal ones."
        + uses[getattr(loaded.policy, "obeys_mask", None)]
    )


def _flags(loaded: Loaded, examined: Examined, leans: bool | None) -> Iterator[str]:
    own, random, recorded = examined.own, examined.random, loaded.recorded_return
    skilled = own.beats(random)
    if loaded.untouched and skilled:
        yield (
            "It records no update of its weights, yet it beats a random policy. If it got them in "
            "another way, give that as `train`; if not, its first weights happen to do well."
        )
    elif loaded.untouched:
        yield (
            "It is untrained: it records no update of its weights. If it got them in another "
            "way, give that as `train`."
        )
    elif leans is False and skilled:
        yield (
            "It does not act as retrained seeds do, yet it beats a random policy. "
            "Their training is short, and may not have reached its strategy: to compare it "
            "with longer ones, raise budget.min_steps."
        )
    elif leans is False:
        yield (
            "It does not act as retrained seeds do: it may be untrained, or trained "
            "for something else."
        )
    if not skilled:
        yield "Its return is not clearly above a random policy's."
    if recorded is not None and recorded > random.high and own.high < (recorded + random.mean) / 2:
        yield (
            f"Its training ended on a return of {recorded:.4g}, far above this one: check the "
            "environment, its arguments, and whether normalisation statistics are missing."
        )
