"""``python -m pynn``, the same as the ``pynn`` command."""

import sys

from pynn._cli import main

if __name__ == "__main__":
    sys.exit(main())
