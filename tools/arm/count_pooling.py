"""Report the AArch64 instructions of the pooling benchmark's layers, beside Compute Library's."""

import argparse
import ctypes
import statistics
from functools import partial

import numpy as np
from counting import count

from pynn.bench._pooling import LAYOUTS, TYPES, Case
from pynn.bench._pooling_layers import LAYERS


def count_pynn(case: Case) -> int:
    model = case.network().compile(threads=1)
    image = np.zeros([size or 1 for size in model.inputs[0].shape], TYPES[case.type])
    return count(partial(model, image))


def count_peer(library: ctypes.CDLL, case: Case) -> int:
    layer = case.layer
    side = library.prepare(
        case.type == "QS8",
        case.layout == "NHWC",
        layer.channels,
        layer.input_side,
        layer.kind == "max",
        layer.size,
        layer.stride,
        layer.padding,
        layer.rounding == "ceiling",
    )
    if side != layer.output_side:
        raise SystemExit(f"{case.name}: Compute Library's output side is {side}")
    return count(library.run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=ctypes.CDLL, help="compute_library_pooling.cpp, built")
    parser.add_argument("--layout", choices=LAYOUTS, default="NHWC")
    options = parser.parse_args()
    for type_name in TYPES:
        # Debian's Compute Library is built for Armv8.0, without float16.
        has_peer = type_name != "F16"
        ours, theirs = [], []
        for layer in LAYERS:
            case = Case(layer, type_name, 1, options.layout)
            ours.append(count_pynn(case))
            theirs.append(count_peer(options.library, case) if has_peer else 0)
            peer = f"{theirs[-1]:,}" if has_peer else ""
            print(f"{ours[-1]:>12,} {peer:>12}  {case.name}", flush=True)
        summary = f"{type_name}: {sum(ours):,} instructions in all"
        if has_peer:
            ratios = [other / own for own, other in zip(ours, theirs, strict=True)]
            summary += (
                f"; Compute Library {sum(theirs):,}, from {min(ratios):.2f} to {max(ratios):.2f}"
                f" times as many, geometric mean {statistics.geometric_mean(ratios):.2f}"
            )
        print(summary)


if __name__ == "__main__":
    main()
