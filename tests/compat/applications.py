"""Published packages, used as their own guides show: ``applications.py NAME [FILE]``.

It prints the package's answers, and the median seconds of its work, as JSON. Run it as it is and
under ``python -m pynn.compat`` to compare. FILE is a 16 kHz mono .wav; for Piper, a voice.
"""

import json
import statistics
import sys
import time
import wave
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def sound(path):
    if path is None:
        t = np.arange(32_000) / 16_000
        return np.int16(8000 * np.sin(2 * np.pi * 220 * t * (1 + t)) * np.sin(9 * t) ** 2)
    with wave.open(path) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def magika(_):
    from magika import Magika

    detector = Magika()
    names = ("README.md", "Makefile", "csrc/base/pool.c", "pynn/demo.py", "pynn/_demo/seven.png")
    contents = [(ROOT / name).read_bytes() for name in names]

    def work():
        results = [detector.identify_bytes(content) for content in contents]
        return [str(r.output.label) for r in results], [r.score for r in results]

    return work


def openwakeword(path):
    from openwakeword.model import Model

    np.random.seed(0)  # it fills its buffers with noise
    detector, samples = Model(), sound(path)

    def work():
        frames = [detector.predict(samples[i : i + 1280]) for i in range(0, 32_000, 1280)]
        return list(frames[0]), [float(score) for frame in frames for score in frame.values()]

    return work


def silero_vad(path):
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    detector, samples = load_silero_vad(onnx=True), torch.tensor(sound(path) / np.float32(32768))
    return lambda: (get_speech_timestamps(samples, detector), [])


def rapidocr(_):
    from PIL import Image, ImageDraw
    from rapidocr import RapidOCR

    page = Image.new("RGB", (800, 300), "white")
    text = "The quick brown fox\njumps over 13 lazy dogs\nInvoice 2026-0417: $58.20"
    ImageDraw.Draw(page).text((30, 30), text, "black", font_size=48, spacing=30)
    reader = RapidOCR(params={"Global.log_level": "error"})

    def work():
        result = reader(np.asarray(page))
        return [result.txts, result.boxes.tolist()], list(result.scores)

    return work


def piper(path):
    from piper import PiperVoice, SynthesisConfig

    voice, noiseless = PiperVoice.load(path), SynthesisConfig(noise_scale=0, noise_w_scale=0)

    def work():
        (chunk,) = voice.synthesize("Hey Jarvis, what is the weather like today?", noiseless)
        return chunk.audio_float_array.size, chunk.audio_float_array.tolist()

    return work


def basic_pitch(path):
    from basic_pitch import FilenameSuffix, build_icassp_2022_model_path
    from basic_pitch.inference import Model, predict

    model = Model(build_icassp_2022_model_path(FilenameSuffix.onnx))

    def work():
        outputs, _, notes = predict(path, model)
        return [[float(n) for n in note[:3]] for note in notes], outputs["note"].ravel().tolist()

    return work


APPLICATIONS = {
    "magika": magika,
    "openwakeword": openwakeword,
    "silero-vad": silero_vad,
    "rapidocr": rapidocr,
    "piper-tts": piper,
    "basic-pitch": basic_pitch,
}


def main(name, path=None):
    work = APPLICATIONS[name](path)
    exact, close = work()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    ours = any(module.startswith("pynn.compat") for module in sys.modules)
    print(
        json.dumps(
            {"pynn": ours, "exact": exact, "close": close, "seconds": statistics.median(times)}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
