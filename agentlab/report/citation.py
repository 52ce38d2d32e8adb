"""What makes a page citable: its command, parameters, versions and a methods paragraph."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from agentlab.report.command import WORLD_FILE, command, flattened, subject_name
from agentlab.report.page.parts import Citation, Table
from agentlab.report.words import Record, listing

PACKAGE = "agent-discovery-lab"
WORLD, LEARNER = "The world's parameters", "The learner's settings"
KENTON = "Kenton et al., Discovering Agents, arXiv:2208.08345"


def parameter_groups(report: Record) -> dict[str, Record]:
    """The settings, by the caption of their table."""
    settings = dict(report["settings"])
    groups = {
        caption: settings.pop(key)
        for caption, key in ((WORLD, "env"), (LEARNER, "learner"))
        if isinstance(settings.get(key), Mapping)
    }
    used = {k: v for k, v in settings.items() if v is not None or k not in ("env", "learner")}
    return groups | {"The study's settings": used}


def citation(report: Record, methods: str, groups: Mapping[str, Record]) -> Citation:
    """`methods` are the sentences that are particular to the job."""
    origin, versions = report.get("origin", {}), report["versions"]
    tables = [
        Table(caption, ("setting", "value"), rows, folded=caption not in (WORLD, LEARNER))
        for caption, group in groups.items()
        if (rows := [(key, _shown(value)) for key, value in flattened(group)])
    ]
    files = {"agentlab.bib": _bibtex(versions.get(PACKAGE, ""))}
    if world := origin.get("world"):
        tables.insert(0, _world_table(world))
        files[WORLD_FILE] = json.dumps(world, ensure_ascii=False)
    tables.append(Table("Versions", ("package", "version"), list(versions.items()), folded=True))
    line, note = command(report)
    if digest := origin.get("sha256"):
        note = f"{note} The SHA-256 of {subject_name(report)} was {digest}.".strip()
    paragraph = [*_subject(report, groups), methods, _software(report)]
    return Citation(line, " ".join(filter(None, paragraph)), tables, note, files)


def _subject(report: Record, groups: Mapping[str, Record]) -> Iterator[str]:
    world, learner = groups.get(WORLD, {}), dict(groups.get(LEARNER, {}))
    if "policy" in report:
        yield f"We studied the policy {report['policy']} in {report['env']}{_inline(world)}."
    elif world:
        yield f"We studied agentlab's built-in world {subject_name(report)}{_inline(world)}."
    elif report.get("origin", {}).get("subject", "") is None:
        yield "We studied a system of our own."
    else:
        yield f"We studied {subject_name(report)}."
    if name := learner.pop("name", None):
        yield f"The learner was {name}{_inline(learner)}."


def _software(report: Record) -> str:
    versions = dict(report["versions"])
    ours = f"agentlab {versions.pop(PACKAGE, '')}".strip()
    others = listing([f"{name} {number}" for name, number in versions.items()])
    return f"We used {ours} with seed {report['seed']}, on {others}."


def _inline(group: Record) -> str:
    pairs = ", ".join(f"{key} = {_shown(value)}" for key, value in flattened(group))
    return f" ({pairs})" if pairs else ""


def _shown(value: Any) -> str:
    """In full, as a setting must be given again."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _world_table(world: Record) -> Table:
    rows = [
        (
            name,
            ", ".join(map(str, variable["values"])),
            ", ".join(variable.get("parents", ())),
            "; ".join(", ".join(f"{p:.6g}" for p in row) for row in variable.get("table", ()))
            or "chosen by the learner",
        )
        for name, variable in world["variables"].items()
    ]
    note = (
        "The probabilities of a variable's values are given for each combination of its parents' "
        "values in turn, with the last parent changing fastest."
    )
    columns = ("variable", "values", "parents", "probabilities")
    return Table(WORLD, columns, rows, folded=len(rows) > 8, note=note)


def _bibtex(version: str) -> str:
    return (
        "@misc{agentlab,\n"
        "  title = {agentlab: finding out by experiment whether a system holds an agent},\n"
        "  author = {{The agentlab project}},\n"
        f"  note = {{Software ({PACKAGE}), version {version}}}\n}}\n"
    )
