"""Apart from tests/runtime, which also runs in an emulator, whose own faults would count."""

import resource

import numpy as np

import pynn
from pynn import layers


def test_large_outputs_cost_no_page_faults_after_the_first_calls():
    network = pynn.Network()
    source = network.input("x", (None,))
    network.output("y", network.add(layers.Addition(), source, source))
    model, x = network.compile(threads=1), np.ones(10 << 20, np.float32)
    for _ in range(3):
        model(x)
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(4):
        model(x)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults < 80
