"""The `dilithium-lab` command. Each subcommand is a module here, with a `command` in it."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from allocator.errors import InputError, NegativeAnswer
from dilithium_lab.cli._terminal import (
    buffer_output,
    replace_closed_streams,
    spell_missing_characters,
)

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
    _protect_bytecode()
    replace_closed_streams()
    buffer_output()
    spell_missing_characters()
    try:
        status = _cli.main(arguments, prog_name="dilithium-lab", standalone_mode=False)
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
        return _fail(_describe(error), 2)
    except Exception as error:
        from dilithium_lab.engine.loading import describe_failure

        if not (in_users_scheme := describe_failure(error)):
            raise
        return _fail(in_users_scheme, 2)
    return status if isinstance(status, int) else 0


def _protect_bytecode() -> None:
    """Python keeps a .pyc file that a size limit has cut short, and every later run fails on it."""
    if sys.platform != "win32":
        import resource

        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY:
            sys.dont_write_bytecode = True


def _describe(error: OSError) -> str:
    """Whatever the system refused, in any command: it is no bug, so it gets no traceback."""
    from allocator.files import way_out

    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    cause = error.strerror or " ".join(str(error).split())
    if error.filename is not None:
        remedy = way_out(error, "check the path and its permissions")
        return f"cannot use {str(error.filename)!r}: {cause}; {remedy}"
    remedy = way_out(error, "correct that")
    return f"{cause}; {remedy} and run it again, as the output is incomplete"


def _drop_output() -> None:
    """Python flushes standard output again as it exits, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> int:
    # Standard error may lie on the same full disk, and then the status is all that we can give.
    with suppress(OSError):
        click.echo(f"error: {message}", err=True)
    return status
