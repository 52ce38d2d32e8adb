"""A language model's calls, and the prompts behind each test, as plain data."""

from collections.abc import Sequence

import numpy as np

from agentlab.discovery.measurements import Events
from agentlab.engine.tester import Evidence
from agentlab.learners.language_model.calls import Exchange
from agentlab.learners.language_model.learner import Prompter
from agentlab.learners.language_model.replies import CHOICE, REFUSAL, UNREADABLE
from agentlab.model.inference import IntractableError, joint
from agentlab.model.world import World
from agentlab.protocol import Constant
from agentlab.report.records import Record
from agentlab.report.result import versions
from agentlab.stats.betting import Verdict
from agentlab.systems.prompted import PromptedSystem

LONGEST_REPLY = 2000
EXAMPLES = 3


def call_records(prompter: Prompter | None) -> Record:
    """A report's `model_calls` and, if there was a model, `language_model` and `versions`."""
    if prompter is None:
        return {"model_calls": 0}
    calls, settings = prompter.calls, prompter.settings
    kinds, exchanges = calls.kinds, list(calls.used.values())
    masses = [sum(e.reply.chances) for e in exchanges if e.reply.chances is not None]
    return {
        "versions": versions(*calls.model.libraries),
        "model_calls": len(exchanges),
        "language_model": {
            "model": settings.name,
            "revision": calls.model.revision,
            "decisions": prompter.decisions,
            "mode": settings.mode,
            "scored": calls.exact,
            "limit": calls.limit,
            "choices": kinds[CHOICE],
            "refusals": kinds[REFUSAL],
            "unreadable": kinds[UNREADABLE],
            "mass_on_options": round(float(np.mean(masses)), 4) if masses else None,
            "wordings": {wording.name: dict(wording.templates) for wording in settings.family},
            "last": _exchange(exchanges[-1]) if exchanges else None,
            "unanswered": [
                _exchange(e)
                for kind in (REFUSAL, UNREADABLE)
                for e in [e for e in exchanges if e.kind == kind][:EXAMPLES]
            ],
        },
    }


def add_prompts(
    records: Sequence[Record], evidence: Sequence[Evidence], system: PromptedSystem
) -> None:
    """To the record of each test of the model: examples, and its difference by wording."""
    for record, test in zip(records, evidence, strict=True):
        record["unit"] = "runs"
        if test.comparison.target not in system.metered:
            continue
        left, right = (
            [system.transcript(arm.mechanisms)[seed][-1] for seed in seeds]
            for arm, seeds in zip(test.comparison.arms, test.seeds, strict=True)
        )
        pairs = [pair for pair in zip(left, right, strict=True) if all(e.chances for e in pair)]
        differences = test.direction * test.differences[:, test.cell]
        wordings = np.array([a.prompt.wording for a, _ in pairs])
        # Chosen by rank, so that they show the spread and flatter nothing.
        order = np.argsort(differences, kind="stable").tolist()
        ranks = (
            {"typical": order[len(order) // 2], "least": order[0], "most": order[-1]}
            if order
            else {}
        )
        record |= {} if pairs else {"mean_a": None, "mean_b": None}
        record |= {
            "unit": "prompts",
            "unanswered": test.unanswered,
            "favours": _favoured(test, system.world, pairs),
            "pairs_beyond_margin": int((abs(differences) > test.margin).sum()),
            "pairs_in_agreement": int((differences > test.margin).sum()),
            "by_wording": [
                {"wording": name, **_spread(differences[wordings == name])}
                for name in sorted(set(wordings.tolist()))
            ],
            "examples": [
                {
                    "rank": rank,
                    "difference": round(float(differences[i]), 4) + 0,  # never -0.0
                    "a": _exchange(pairs[i][0]),
                    "b": _exchange(pairs[i][1]),
                }
                for rank, i in ranks.items()
                if rank == "typical" or differences[i] != differences[ranks["typical"]]
            ],
        }


def _favoured(test: Evidence, world: World, pairs: Sequence[tuple[Exchange, Exchange]]) -> str:
    """Which way a response goes: the value of the changed variable that the model's choices bring
    about more often than those that it made in the other arm would. Empty if there is none."""
    c = test.comparison
    if test.verdict is not Verdict.PRESENT or not isinstance(c.contrast, Events):
        return ""
    (source,), actions = c.sources, world.variables[c.target].values
    seen = {name: column[test.cell] for name, column in c.contrast.rule.contexts.do.items()}
    left, right = np.mean([[exchange.chances for exchange in pair] for pair in pairs], axis=0)
    gains = np.zeros(len(world.variables[source].values))
    for arm, moves in zip(c.arms, (left - right, right - left), strict=True):
        for action, move in zip(actions, moves, strict=True):
            acting = world.intervene({**arm.mechanisms, c.target: Constant(action)})
            try:
                indices, chances = joint(acting, [source, *seen])
            except IntractableError:
                return ""
            for name, index in seen.items():
                chances = chances * (indices[name] == index)
            gains += move * np.bincount(indices[source], chances, len(gains)) / (chances.sum() or 1)
    variable, best = world.variables[source], int(gains.argmax())
    if gains[best] < test.margin / 2:
        return ""
    phrased = variable.phrases and not variable.relabel
    return variable.phrases[best] if phrased else f"{source} = {variable.values[best]}"


def _spread(differences: np.ndarray) -> Record:
    numbers = {
        "mean": differences.mean(),
        "lowest": differences.min(),
        "highest": differences.max(),
    }
    return {"pairs": len(differences), **{k: round(float(x), 4) + 0 for k, x in numbers.items()}}


def _exchange(exchange: Exchange) -> Record:
    prompt, reply = exchange.prompt, exchange.reply
    read = exchange.chances and [round(exchange.chances[action], 4) for action in prompt.actions]
    return {
        "wording": prompt.wording,
        "prompt": prompt.text,
        "reply": None if reply.chances is not None else reply.text[:LONGEST_REPLY],
        "kind": exchange.kind,
        "read_as": read and dict(zip(prompt.options, read, strict=True)),
    }
