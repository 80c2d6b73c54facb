"""``python -m pynn.compat``: run a program with pynn in place of the runtime that it imports."""

import argparse
import os
import runpy
import sys

from pynn.compat._install import VERSIONS, install


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m pynn.compat",
        description="Run a Python program with pynn in place of " + ", ".join(VERSIONS) + ".",
    )
    parser.add_argument(
        "--only",
        action="append",
        choices=list(VERSIONS),
        default=[],
        help="replace just this package; may be repeated",
    )
    parser.add_argument("-m", dest="module", action="store_true", help="PROGRAM is a module")
    parser.add_argument("program", metavar="PROGRAM", help="a script, or with -m a module")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the program")
    options = parser.parse_args()
    if not options.module and not os.path.exists(options.program):
        parser.error(f"there is no file {options.program!r}; for a module, put -m before it")

    install(*options.only)
    sys.argv = sys.argv[len(sys.argv) - len(options.arguments) - 1 :]
    if options.module:
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
        return
    if not sys.flags.safe_path:  # as for `python script.py`
        sys.path[0] = os.path.dirname(os.path.realpath(options.program))
    runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    main()
