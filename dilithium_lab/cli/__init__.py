"""The `dilithium-lab` command. Each subcommand is a module here, with a `command` in it."""

import errno
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

import click

from allocator.errors import InputError, NegativeAnswer
from dilithium_lab.cli._terminal import spell_missing_characters

__all__ = ["main"]

_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            valid = ", ".join(self.list_commands(ctx))
            raise click.UsageError(f"unknown command {cmd_name!r}; choose from {valid}", ctx)
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dilithium-lab")
def _cli() -> None:
    """Fit ML-DSA (Dilithium) into a microcontroller's RAM.

    \b
    Example:
      dilithium-lab plan ML-DSA-65 sign --out build/

    Exit status: 0 done; 1 the answer is no; 2 bad input.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    spell_missing_characters()
    try:
        status = _cli.main(arguments, prog_name="dilithium-lab", standalone_mode=False)
        if sys.stdout:
            sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "dilithium-lab"
        return _fail(f"{' '.join(error.format_message().split())} (see {path} --help)", 2)
    except (InputError, click.ClickException) as error:
        return _fail(str(error), 2)
    except NegativeAnswer as error:
        click.echo(str(error), err=True)
        return 1
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", _INTERRUPTED)
    except BrokenPipeError:
        _drop_output()
        return 1
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _drop_output()
        return _fail(f"{error.strerror}; the output is incomplete", 2)
    return status if isinstance(status, int) else 0


def _drop_output() -> None:
    """Python flushes standard output again as it exits, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> int:
    click.echo(f"error: {message}", err=True)
    return status
