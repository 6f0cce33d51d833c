"""The `metanet` command: argument parsing and printing, nothing else."""

import atexit
import gc
import importlib
import io
import sys
import warnings
from typing import Any

import click

from metanet.core.support.errors import MetanetError, unknown_name
from metanet.core.support.garbage import collect_seldom
from metanet.core.support.interrupts import take_exit_code, termination_as_interrupt

# Each command lives in the module of its name, which imports what is slow only when the command runs.
_COMMANDS = ("list", "train", "predict", "evolve", "export", "compare", "sweep", "reproduce", "new-plugin", "check")


class _UserError(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            raise _UserError(str(unknown_name("command", cmd_name, _COMMANDS)))
        name = cmd_name.replace("-", "_")
        return getattr(importlib.import_module(f"metanet.cli.{name}"), name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A console's code page may lack a letter of a name or label.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings(), termination_as_interrupt():
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (MetanetError, OSError, MemoryError) as error:
                raise _UserError(str(error) or "Out of memory.") from error
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                ctx.exit(take_exit_code())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="metanet-opt", prog_name="metanet")
def main() -> None:
    """Train neural networks with metaheuristics."""
    collect_seldom()
    atexit.register(gc.freeze)  # or the collector would go over every object on the way out
