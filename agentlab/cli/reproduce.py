"""`agentlab reproduce`."""

from argparse import ArgumentParser
from typing import Any

import agentlab


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Without names, it makes every figure but those of the long studies."
    parser.add_argument("names", nargs="*", default=[], metavar="NAME", help="figures to make")
    parser.add_argument("--list", action="store_true", dest="listing", help="list the figures")
    parser.add_argument("--quick", action="store_true", help="draw everything roughly")
    parser.add_argument("--all", action="store_true", help="add the long studies")
    parser.add_argument("--from-tables", action="store_true", help="only redraw the saved tables")
    parser.add_argument(
        "--out", metavar="DIR", help="default: results/, or with --quick runs/quick/"
    )


def run(names: list[str], listing: bool, **options: Any) -> None:
    if listing:
        from agentlab.api.reproduce import catalogue

        for name, figure in catalogue().items():
            mark = " (long)" if figure.long else ""
            print(f"{name:28}{figure.minutes:5.1f} min{mark:8}{figure.title}")
    else:
        agentlab.reproduce(*names, progress=True, **options)
