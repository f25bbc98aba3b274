"""How every command ends: an expected failure is one line on standard error, not a traceback."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from runtime.errors import DrawnNetError


def report_error(error: object) -> None:
    print("error:", *str(error).splitlines(), file=sys.stderr)


def run_command(main: Callable[[], int | None]) -> None:
    try:
        sys.exit(main())
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (DrawnNetError, OSError) as error:
        report_error(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
