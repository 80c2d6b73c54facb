"""Threads, fork and Ctrl-C."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.api import accumulator, chain, countdown

import pynn
from pynn import layers

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")


def in_child(function):
    """The exit status of a forked child, which cannot hang the tests. Windows has to risk that."""
    if not hasattr(os, "fork"):
        function()
        return 0
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode


def interrupt(model, *inputs):
    """Presses Ctrl-C during a call that would otherwise outlast `in_child`."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread can only act if the call has released the GIL.
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start(), model(*inputs)
    finally:
        signal.signal(signal.SIGINT, previous)


def interrupt_endless_loop():
    model = countdown().compile()
    interrupt(model, -1.0)
    assert model(3.0) == 0


def test_ctrl_c_stops_an_endless_loop_and_leaves_the_model_usable():
    assert in_child(interrupt_endless_loop) == 0


@pytest.mark.parametrize(
    "options", [{"threads": 1}, {"threads": 2}, {"backend": "reference"}], ids=str
)
def test_ctrl_c_stops_one_huge_layer(options):
    net = pynn.Network()
    window = layers.Pooling2d("max", size=(600, 600), padding="same", stride=1)
    net.output("y", net.add(window, net.input("x", (1, None, None, 1))))

    def child():
        model = net.compile(**options)
        interrupt(model, np.zeros((1, 6000, 600, 1), np.float32))
        assert model(np.float32([[[[1], [2]]]])).ravel().tolist() == [2, 2]

    assert in_child(child) == 0


@pytest.mark.parametrize("starts", [[0, -1], [-1, 0], [0, 0, -1]], ids=str)
def test_ctrl_c_stops_a_batch_whichever_thread_has_the_endless_sample(starts):
    def child():
        model = countdown((1,)).compile(threads=2)
        # The other samples take long enough for a worker to turn up.
        interrupt(model, np.float32([start or 20000 for start in starts]))
        assert model(np.float32([3, 4, 5])).tolist() == [0, 0, 0]

    assert in_child(child) == 0


@needs_fork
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


def convolutions(seed):
    """Large enough for the pool, with inputs and the answers of one thread."""
    rng = np.random.default_rng(seed)
    net = pynn.Network()
    y = net.input("x", (1, 24, 24, 16))
    for _ in range(3):
        y = net.add(layers.Convolution2d(padding="same"), y, rng.normal(0, 0.1, (16, 3, 3, 16)))
    net.output("y", y)
    inputs = rng.standard_normal((4, 1, 24, 24, 16), np.float32)
    return net, [(x, net.compile(threads=1)(x)) for x in inputs]


def is_right(model, cases):
    return all(np.allclose(model(x), expected, atol=1e-4) for x, expected in cases)


def on_eight_threads(work):
    start = threading.Barrier(8)

    def together(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(together, range(8)))


def test_eight_threads_call_one_model():
    net, cases = convolutions(0)
    model = net.compile(threads=2)
    assert all(on_eight_threads(lambda number: is_right(model, cases[number % 4 :] * 20)))


def test_eight_threads_have_a_model_each():
    def work(number):
        net, cases = convolutions(number)
        return is_right(net.compile(threads=2), cases * 10)

    assert all(on_eight_threads(work))


@needs_fork
def test_a_fork_while_another_thread_holds_the_pool_and_the_state():
    inside, forked = threading.Event(), threading.Event()

    def pause(x):
        inside.set()
        forked.wait()
        return x

    net = accumulator()
    net.output("z", net.add(layers.Custom("Pause"), net.outputs[0]))
    model = net.compile(threads=2, custom_ops={"Pause": (pause, lambda shape: shape)})
    other, cases = convolutions(0)

    def child():
        forked.set()
        model.reset()
        assert model([1, 2])[1].tolist() == [11, 22]
        assert is_right(other.compile(threads=2), cases)

    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(model, [5, 5])
        inside.wait()
        status = in_child(child)
        forked.set()
    assert (status, call.result()[1].tolist()) == (0, [15, 25])


@needs_fork
def test_forks_while_another_thread_computes():
    net, cases = convolutions(0)
    model = net.compile(threads=2)
    done = threading.Event()

    def keep_calling():
        while not done.is_set():
            assert is_right(model, cases)

    def child():
        assert is_right(model, cases)

    with ThreadPoolExecutor(1) as pool:
        calls = pool.submit(keep_calling)
        statuses = [in_child(child) for _ in range(10)]
        done.set()
    calls.result()
    assert statuses == [0] * 10


def test_a_custom_operator_in_a_batch_runs_on_the_callers_thread():
    threads = set()

    def refuse_negatives(x):
        threads.add(threading.get_ident())
        if x[0] < 0:
            raise ArithmeticError("negative")
        return x

    net = pynn.Network()
    net.output("y", net.add(layers.Custom("Check"), net.input("x", (1,))))
    model = net.compile(threads=2, custom_ops={"Check": (refuse_negatives, lambda shape: shape)})
    with pytest.raises(ArithmeticError, match="negative"):
        model(np.float32([1] * 1999 + [-1]))
    assert threads == {threading.get_ident()}
