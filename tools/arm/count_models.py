"""Report the AArch64 instructions of one inference on one thread, from input to output arrays."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from counting import by_function, count, count_blocks

import pynn


def litert_inference(path: Path, inputs: list[np.ndarray]) -> Callable[[], object]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(path), num_threads=1)
    interpreter.allocate_tensors()
    sources = [port["index"] for port in interpreter.get_input_details()]
    results = [port["index"] for port in interpreter.get_output_details()]

    def infer() -> object:
        for index, value in zip(sources, inputs, strict=True):
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in results]

    return infer


def onnxruntime_inference(path: Path, inputs: list[np.ndarray]) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feeds = {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feeds)


PEERS = {"litert": litert_inference, "onnxruntime": onnxruntime_inference}


def inputs_of(model: pynn.Model, file: Path | None) -> list[np.ndarray]:
    if file is not None:
        with np.load(file) as arrays:
            return [arrays[port.name] for port in model.inputs]
    random = np.random.default_rng(0)
    return [
        random.uniform(0, 100, [size or 1 for size in port.shape]).astype(port.dtype)
        for port in model.inputs
    ]


def report(path: Path, options: argparse.Namespace) -> None:
    model = pynn.load(path, threads=1)
    inputs = inputs_of(model, options.inputs)
    products = model.profile(*inputs, runs=1).macs
    model(*inputs)
    blocks = count_blocks(lambda: model(*inputs))
    total = sum(blocks.values())
    line = f"{path.name} on {model.backend}: {total:,} instructions"
    line += f", {products / total:.2f} multiply-accumulates each"
    if options.peer:
        peer = count(PEERS[options.peer](path, inputs))
        line += f"; {options.peer} {peer:,}, {peer / total:.2f} times as many"
    print(line, flush=True)
    if options.functions > 0:
        for name, share in by_function(blocks).most_common(options.functions):
            print(f"{share:>16,} {share / total:6.1%}  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--peer", choices=PEERS, help="count this engine's instructions too")
    parser.add_argument("--inputs", type=Path, help="an .npz file by input name, instead of noise")
    parser.add_argument(
        "--functions", type=int, default=0, metavar="N", help="list the N costliest functions"
    )
    options = parser.parse_args()
    for path in options.models:
        report(path, options)


if __name__ == "__main__":
    main()
