"""retire, which takes an endpoint down with the person's own credentials."""

from pathlib import Path
from typing import Annotated

import typer

from sagekeeper.cli.commands.declarations import Yes
from sagekeeper.cli.commands.rollouts import Name
from sagekeeper.cli.outcome import Exit
from sagekeeper.cli.shell import Shell


def retire(
    shell: Shell,
    name: Name,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    yes: Yes = False,
    force: Annotated[bool, typer.Option("--force", help="Though it is in use, owned or followed.")] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to save its declaration; else NAME.retired.yaml."),
    ] = None,
) -> Exit:
    """Take an endpoint down, with its scaling, monitors and components. Uses your own AWS credentials."""
    from sagekeeper.cli.retiring.retirement import Retirement

    retirement = Retirement(shell, name, save)
    retirement.show_plan()
    if not force:
        retirement.check_objections()
    if not dry_run:
        retirement.carry_out(ask=not yes)
    shell.out.json(retirement.report | {"retired": not dry_run})
    return Exit.FINE
