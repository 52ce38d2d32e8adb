"""The methods paragraph of `audit`, and the settings that it is written from."""

from __future__ import annotations

from agentlab.report.citation import KENTON, LEARNER, WORLD, parameter_groups
from agentlab.report.words import Record, how_tested


def parameters(report: Record) -> dict[str, Record]:
    """Releases up to 0.2.0 recorded only the algorithm's name."""
    settings = report["settings"]
    own = {"name": settings["train"]} if settings["train"] else report.get("learner")
    learner = (own or {"name": report["algorithm"]}) if report["trainings"] else {}
    return {WORLD: settings["env_kwargs"], LEARNER: learner} | parameter_groups(report)


def methods(report: Record) -> str:
    studies, count = report["studies"], report["returns"][0]["episodes"]
    sentences = [f"We applied the definition of an agent in {KENTON}."]
    if studies["frozen"]["comparisons"]:
        sentences.append("The frozen policy was run in changed environments, with no training.")
    if studies["with_training"]["comparisons"]:
        sentences.append(
            "To test the policy together with its training, the learner was trained from scratch "
            f"in changed environments ({report['trainings']:,} trainings in all)."
        )
    if any(study["comparisons"] for study in studies.values()):
        sentences += [
            "Policies were compared by their actions on fixed observations.",
            how_tested(report["settings"], "runs"),
        ]
    return " ".join([*sentences, f"Returns are means over {count:,} episodes."])
