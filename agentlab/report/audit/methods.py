"""The methods paragraph of `audit`, and the settings that it is written from."""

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
    if report.get("replayed_contexts"):
        sentences.append(
            "Edges among the environment's variables were found by clamping its attributes, and "
            "replaying the same seeds and actions."
        )
    if report.get("goal_study"):
        sentences.append(
            "The checkpoint was said to pursue a variable if it moved it beyond chance wherever "
            "that was possible and, after a change of the variable's mechanism, beat a replay of "
            "its earlier actions; and not to, if it let the variable go where other actions had "
            "it. Each claim rests on anytime-valid sequential tests over independent episodes, "
            "with a margin "
            f"of {report['settings']['margin']:g} and a family-wise error rate of at most "
            f"{report['settings']['alpha']:g}."
        )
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
