"""`agentlab incentives`."""

import json as jsonlib
import re
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import agentlab
from agentlab.cli import flags
from agentlab.errors import InputError

EXAMPLES = """examples:
  agentlab incentives fitness_tracker --out runs/fitness
  agentlab incentives counterfactual_oracle env.mode=read
  agentlab incentives diagrams/*.yaml oil.xml --json
  agentlab incentives runs/my_discover_run
  agentlab incentives fitness_tracker --learner ppo --only P,SC

With --learner, the values are also measured by training. Without --out, nothing is written."""

_SETTING = re.compile(r"[+~]*[\w.]+=")


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "words",
        nargs="+",
        metavar="WORLD",
        help="a built-in world, a world file, a bare diagram, a BIFXML file, the folder of a "
        "discover run, or module:factory; then any setting, as key=value",
    )
    parser.add_argument("--json", action="store_true", help="print one object a line")
    parser.add_argument("--out", metavar="DIR", help="a folder for pictures, DOT and the report")
    parser.add_argument(
        "--only",
        type=flags.names,
        metavar="V,V",
        help="give numbers for these variables alone",
    )
    flags.add_learner(parser)
    parser.add_argument("--seed", type=int, metavar="N")


def run(words: list[str], json: bool, out: str | None = None, **settings: Any) -> None:
    overrides = [word for word in words if _SETTING.match(word) and not Path(word).exists()]
    worlds = [word for word in words if word not in overrides]
    if not worlds:
        raise InputError(f"{overrides[0]!r} is a setting: name a world too")
    failures = 0
    for number, (world, folder) in enumerate(zip(worlds, _folders(worlds, out), strict=True)):
        try:
            found = agentlab.incentives(world, *overrides, out=folder, progress=True, **settings)
        except InputError as error:
            if len(worlds) == 1:
                raise
            failures += 1
            named = str(error) if str(error).startswith(world) else f"{world}: {error}"
            print(f"agentlab: {named}", file=sys.stderr)
            if json:  # so that line N is always about world N
                print(jsonlib.dumps({"world": world, "error": str(error)}))
            continue
        if json:
            print(jsonlib.dumps(found.report))
            continue
        print(f"\n{found}" if number else found)
        if found.folder:
            print(f"Pictures, DOT and report: {found.folder}")
    if failures:
        raise InputError(f"{failures} of {len(worlds)} worlds could not be analysed")


def _folders(worlds: list[str], out: str | None) -> list[Path | None]:
    """`out` itself for one world; for several, a folder inside it for each."""
    if out is None or len(worlds) == 1:
        return [None if out is None else Path(out)] * len(worlds)
    stems = [re.sub(r"\W+", "-", Path(world).stem)[:60] or "world" for world in worlds]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    return [Path(out, stem) for stem in stems]
