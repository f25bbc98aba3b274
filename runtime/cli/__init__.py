"""Turns pictures of hand-drawn diagrams into editable graphs, and handwritten math into LaTeX."""

from __future__ import annotations

import argparse

from runtime.cli import doctor, latex, live, recognize, scan, serve
from runtime.command import run_command


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("drawnnet", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (recognize, latex, scan, live, serve, doctor):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    return int(arguments.run(arguments))


def entry() -> None:
    run_command(main)
