"""Measure pynn's int8 beside ONNX Runtime's static quantizer and ai-edge-quantizer.

    pip install ai-edge-quantizer onnx onnxruntime pillow scikit-image "tokenizers>=1"
    python tools/compare_quantizers.py FOLDER [MODEL ...]

FOLDER holds MODEL.onnx for each of `MODELS`, and MiniLM's tokenizer.json; their sources are in
docs/reference/quantizer.md. Each quantizer gets the same calibration data and is tested on other
data, in its own runtime. The peers' outputs are kept in FOLDER, so delete its .npz files to run
them again.
"""

import argparse
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnx
import onnxruntime
import skimage.data
from onnxruntime import quantization as ort_quantization
from PIL import Image

import pynn

Calls = list[dict[str, np.ndarray]]

CALIBRATION_CALLS, TEST_CALLS = 32, 64
CALIBRATION_PHOTOS = ("coffee", "rocket", "camera", "ihc", "grass", "coins", "retina", "brick")
TEST_PHOTOS = ("astronaut", "chelsea", "motorcycle_left", "clock_motion")
IMAGENET = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
TOKENS = 32


def crops(names: tuple[str, ...], count: int, side: int) -> Iterator[np.ndarray]:
    """Random squares from the photos that come with scikit-image."""
    random = np.random.default_rng(0)
    for i in range(count):
        path = next(Path(skimage.data.__file__).parent.glob(f"{names[i % len(names)]}.*"))
        photo = Image.open(path).convert("RGB")
        size = int(min(photo.size) * random.uniform(0.5, 1))
        left, top = (int(random.integers(length - size + 1)) for length in photo.size)
        yield np.float32(photo.resize((side, side), box=(left, top, left + size, top + size)))


def pictures(mean: Any, deviation: Any, path: Path, bgr: bool = False) -> tuple[Calls, Calls]:
    port = session(path).get_inputs()[0]

    def calls(names: tuple[str, ...], count: int) -> Calls:
        images = (crop[..., ::-1] if bgr else crop for crop in crops(names, count, port.shape[2]))
        scaled = (np.float32((image - mean) / deviation) for image in images)
        order = (2, 0, 1) if port.shape[1] == 3 else (0, 1, 2)
        return [{port.name: image.transpose(order)[None].copy()} for image in scaled]

    return calls(CALIBRATION_PHOTOS, CALIBRATION_CALLS), calls(TEST_PHOTOS, TEST_CALLS)


def sentences(path: Path) -> tuple[Calls, Calls]:
    """From Python's reference manual, cut or padded to one length."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path.with_name("tokenizer.json"))).compile()
    text = " ".join(" ".join(topics.values()).split())
    found = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z ,]{40,200}\.", text)))
    calls = []
    for sentence in np.random.default_rng(0).permutation(found)[: CALIBRATION_CALLS + TEST_CALLS]:
        tokens = list(tokenizer.encode(str(sentence), padding=None).ids)[:TOKENS]
        ids = np.pad(np.int64([tokens]), ((0, 0), (0, TOKENS - len(tokens))))
        calls.append(
            {"input_ids": ids, "attention_mask": ids.clip(0, 1), "token_type_ids": 0 * ids}
        )
    return calls[:CALIBRATION_CALLS], calls[CALIBRATION_CALLS:]


MODELS: dict[str, Callable[[Path], tuple[Calls, Calls]]] = {
    "mobilenet_v2": partial(pictures, *IMAGENET),
    "yolox_nano": partial(pictures, 0, 1, bgr=True),
    "resnet50": partial(pictures, *IMAGENET),
    "minilm": sentences,
}


def session(path: Path) -> onnxruntime.InferenceSession:
    """Unfused, because ONNX Runtime's integer kernels saturate on some CPUs."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def run_onnx(path: Path, test: Calls) -> np.ndarray:
    model = session(path)
    return np.concatenate([model.run(None, call)[0] for call in test])


def shapes_of(calls: Calls) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in calls[0].items()}


def by_onnxruntime(
    path: Path, calibration: Calls, test: Calls, method: str, operators: list[str] | None = None
) -> np.ndarray:
    class Reader(ort_quantization.CalibrationDataReader):
        calls = iter(calibration)

        def get_next(self) -> Any:
            return next(self.calls, None)

    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "int8.onnx")
        model = onnx.load(path)
        if model.opset_import[0].version < 13:  # which has no scale for each channel
            model = onnx.version_converter.convert_version(model, 13)
        onnx.save(model, result)
        ort_quantization.quant_pre_process(result, result, skip_symbolic_shape=True)
        ort_quantization.quantize_static(
            result,
            result,
            Reader(),
            per_channel=True,
            calibrate_method=ort_quantization.CalibrationMethod[method],
            op_types_to_quantize=operators,
        )
        return run_onnx(result, test)


def by_ai_edge_quantizer(path: Path, calibration: Calls, test: Calls) -> np.ndarray:
    """On pynn's float .tflite of the model, since it reads nothing else."""
    from ai_edge_litert.interpreter import Interpreter
    from ai_edge_quantizer import quantizer, recipe

    with tempfile.TemporaryDirectory() as folder:
        floats = Path(folder, "float32.tflite")
        pynn.read(path).save(floats, input_shapes=shapes_of(test))
        [signature] = Interpreter(str(floats)).get_signature_list()
        tool = quantizer.Quantizer(str(floats), recipe.static_wi8_ai8())
        ranges = tool.calibrate({signature: calibration}, num_threads=1)
        result = tool.quantize(ranges, enable_progress_report=False).quantized_model
    runner = Interpreter(model_content=bytes(result)).get_signature_runner()
    outputs = []
    for call in test:
        inputs = {}
        for name, port in runner.get_input_details().items():
            scale, zero_point = port["quantization"]
            stored = (
                np.rint(call[name] / scale + zero_point).clip(-128, 127) if scale else call[name]
            )
            inputs[name] = stored.astype(port["dtype"])
        name, output = next(iter(runner(**inputs).items()))
        scale, zero_point = runner.get_output_details()[name]["quantization"]
        outputs.append((np.float32(output) - zero_point) * scale if scale else output)
    return np.concatenate(outputs)


def by_pynn(path: Path, calibration: Calls, test: Calls, **options: Any) -> np.ndarray:
    small = pynn.quantize(path, calibration, input_shapes=shapes_of(test), threads=1, **options)
    model = small.compile(threads=1)
    return np.concatenate([next(iter(model.run(call).values())) for call in test])


def cached(path: Path, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    file = path.with_name(f"{path.stem}.{re.sub(r'[^A-Za-z0-9]+', '_', name)}.npz")
    if not file.exists():
        np.savez(file, compute())
    return np.load(file)["arr_0"]


def describe(exact: np.ndarray, found: np.ndarray) -> str:
    signal, noise = (np.square(part, dtype=np.float64).sum() for part in (exact, found - exact))
    text = f"{10 * np.log10(signal / noise):.1f} dB"
    if exact.ndim == 2:
        text += f", {np.mean(exact.argmax(1) == found.argmax(1)):.0%} agree"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    arguments = parser.parse_args()
    for name in arguments.models:
        path = arguments.folder / f"{name}.onnx"
        calibration, test = MODELS[name](path)
        peers = {
            f"ONNX Runtime, {method}": partial(by_onnxruntime, method=method)
            for method in ("MinMax", "Percentile", "Entropy")
        }
        if name == "minilm":
            for method in ("MinMax", "Percentile"):
                only = partial(by_onnxruntime, method=method, operators=["MatMul"])
                peers[f"ONNX Runtime, {method}, only MatMul"] = only
        peers["ai-edge-quantizer"] = by_ai_edge_quantizer
        exact = cached(path, "float", partial(run_onnx, path, test))
        for peer, run in peers.items():
            try:
                text = describe(exact, cached(path, peer, partial(run, path, calibration, test)))
            except (RuntimeError, ValueError) as error:
                text = f"fails: {error}"
            print(f"{name}: {peer}: {text}", flush=True)
        for activations in ("int8", "int16"):
            found = by_pynn(path, calibration, test, activations=activations)
            print(f"{name}: pynn, {activations}: {describe(exact, found)}", flush=True)


if __name__ == "__main__":
    main()
