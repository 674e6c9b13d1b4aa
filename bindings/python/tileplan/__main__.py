"""The commands `tileplan` and `tileplan-verify`."""

import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself. Python's handler would raise once it had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command_line(["tileplan", *sys.argv[1:]])


def verify() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_verifier(["tileplan-verify", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
