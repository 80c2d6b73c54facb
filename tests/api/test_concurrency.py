"""Threads, fork and Ctrl-C."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.api import accumulator, chain, countdown

import pynn
from pynn import layers


def interrupt_endless_loop():
    model = countdown().compile()
    # The timer's thread can only act if the call has released the GIL.
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model(-1.0)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert model(3.0) == 0


def test_ctrl_c_stops_an_endless_loop_and_leaves_the_model_usable():
    assert in_child(interrupt_endless_loop) == 0


def in_child(function):
    """The exit status of a forked child, which cannot hang the tests."""
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode


def test_ctrl_c_works_in_a_child_forked_by_another_thread():
    statuses = []
    thread = threading.Thread(target=lambda: statuses.append(in_child(interrupt_endless_loop)))
    thread.start()
    thread.join()
    assert statuses == [0]


def test_threads_share_a_model_and_compile_one_network():
    net = chain((None, 64))
    shared = net.compile(threads=2)

    def work(seed):
        x = np.random.default_rng(seed).random((seed + 1, 64), np.float32)
        models = [shared, net.compile()] * 50
        return all(np.allclose(model(x), -(2 * x + 1)) for model in models)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_two_calls_at_once_on_one_stream_raise():
    net = accumulator()
    net.output("z", net.add(layers.Custom("Reenter"), net.inputs[0]))
    model = net.compile(custom_ops={"Reenter": (lambda x: model(x)[0], lambda shape: shape)})
    with pytest.raises(pynn.InputError, match="stream of its own"):
        model([1, 1])
