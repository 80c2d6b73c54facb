"""Loading a small file in a process whose time and memory are capped."""

import subprocess
import sys

LOAD_UNDER_CAPS = """
import resource, sys, pynn
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
try:
    pynn.load(sys.stdin.buffer.read(), threads=1, memory_limit=2 << 30)
    print("loaded")
except (pynn.LimitError, pynn.FormatError) as error:
    print(error)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
MOST_KILOBYTES = 256 << 10


def assert_cheap(file, expected):
    """`expected` is "loaded", or a part of the error's message."""
    assert len(file) < 1 << 20
    child = subprocess.run(
        [sys.executable, "-c", LOAD_UNDER_CAPS], input=file, capture_output=True, check=False
    )
    assert child.returncode == 0, child.stderr
    outcome, kilobytes = child.stdout.decode().splitlines()
    assert expected in outcome
    assert int(kilobytes) < MOST_KILOBYTES
