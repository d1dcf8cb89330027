"""The objatlas command. Exit status: 0 done, 2 wrong usage, 1 anything else."""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from objatlas.cli import (  # noqa: F401 (they register their commands)
    constellation,
    discover,
    evaluate,
    experiments,
    export,
    search,
    segment,
    view,
)
from objatlas.cli.app import app
from objatlas.core.errors import ObjatlasError, UsageError


def _fail(message: object, status: int = 1) -> int:
    print("objatlas:", *str(message).split(), file=sys.stderr)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    # Searching all that torch and SciPy define for cycles, now and then and at the end, would take
    # a fifth of a short command's time. Young objects are searched as usual.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        app(
            arguments,
            exit_on_error=False,
            print_error=False,
            result_action="return_value",
        )
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["objatlas", *(error.command_chain or ())])
        return _fail(f"{error} See {command} --help.", 2)
    except UsageError as error:
        return _fail(error, 2)
    except ObjatlasError as error:
        return _fail(error)
    except BrokenPipeError:  # Whoever read the output has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "free some space" if full else "check the path and its permissions"
        return _fail(f"{error}: {remedy}, then run the same command again")
    except MemoryError:
        return _fail("out of memory: free some or lower --workers, then run the same command again")
    except (KeyboardInterrupt, SystemError) as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):  # Numba wraps an interrupt in these.
            cause = cause.__cause__
        if not isinstance(cause, KeyboardInterrupt):
            raise
        return _fail("interrupted: the same command carries on from what was saved")
    return 0
