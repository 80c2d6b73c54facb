"""The back ends that are checked against the reference."""

import pynn

FAST_BACKENDS = [name for name in pynn.backends() if name != "reference"]
