"""The pooling layers of seven networks, as Compute Library's benchmark lists them."""

from typing import Literal, NamedTuple


class PoolingLayer(NamedTuple):
    """A square window over a square image. An average counts the padding in its divisor."""

    network: str
    channels: int
    input_side: int
    output_side: int
    size: int
    stride: int
    padding: int = 0
    kind: Literal["max", "average"] = "max"
    rounding: Literal["floor", "ceiling"] = "ceiling"

    @property
    def image(self) -> str:
        """The input as height x width x channels."""
        return f"{self.input_side}x{self.input_side}x{self.channels}"

    @property
    def window(self) -> str:
        """The kind, size and stride."""
        return f"{self.kind} {self.size}x{self.size}/{self.stride}"


LAYERS = (
    PoolingLayer("AlexNet", 96, 55, 27, 3, 2, rounding="floor"),
    PoolingLayer("AlexNet", 256, 27, 13, 3, 2, rounding="floor"),
    PoolingLayer("AlexNet", 256, 13, 6, 3, 2, rounding="floor"),
    PoolingLayer("LeNet5", 20, 24, 12, 2, 2, rounding="floor"),
    PoolingLayer("LeNet5", 50, 8, 4, 2, 2, rounding="floor"),
    PoolingLayer("GoogLeNetInceptionV1", 64, 112, 56, 3, 2),
    PoolingLayer("GoogLeNetInceptionV1", 192, 56, 28, 3, 2),
    PoolingLayer("GoogLeNetInceptionV1", 192, 28, 28, 3, 1, padding=1),
    PoolingLayer("GoogLeNetInceptionV1", 256, 28, 28, 3, 1, padding=1),
    PoolingLayer("GoogLeNetInceptionV1", 480, 28, 14, 3, 2),
    PoolingLayer("GoogLeNetInceptionV1", 480, 14, 14, 3, 1, padding=1),
    PoolingLayer("GoogLeNetInceptionV1", 512, 14, 14, 3, 1, padding=1),
    PoolingLayer("GoogLeNetInceptionV1", 528, 14, 14, 3, 1, padding=1),
    PoolingLayer("GoogLeNetInceptionV1", 832, 14, 7, 3, 2),
    PoolingLayer("GoogLeNetInceptionV1", 832, 7, 7, 3, 1, padding=1),
    PoolingLayer("GoogLeNetInceptionV4", 64, 147, 73, 3, 2),
    PoolingLayer("GoogLeNetInceptionV4", 192, 71, 35, 3, 2),
    PoolingLayer("GoogLeNetInceptionV4", 384, 35, 35, 3, 1, padding=1, kind="average"),
    PoolingLayer("GoogLeNetInceptionV4", 384, 35, 17, 3, 2),
    PoolingLayer("GoogLeNetInceptionV4", 1024, 17, 17, 3, 1, padding=1, kind="average"),
    PoolingLayer("GoogLeNetInceptionV4", 1024, 17, 8, 3, 2),
    PoolingLayer("GoogLeNetInceptionV4", 1536, 8, 8, 3, 1, padding=1, kind="average"),
    PoolingLayer("SqueezeNet", 64, 111, 55, 3, 2),
    PoolingLayer("SqueezeNet", 128, 55, 27, 3, 2),
    PoolingLayer("SqueezeNet", 256, 27, 13, 3, 2),
    PoolingLayer("VGG16", 64, 224, 112, 2, 2),
    PoolingLayer("VGG16", 128, 112, 56, 2, 2),
    PoolingLayer("VGG16", 256, 56, 28, 2, 2),
    PoolingLayer("VGG16", 512, 28, 14, 2, 2),
    PoolingLayer("VGG16", 512, 14, 7, 2, 2),
    PoolingLayer("YOLOV2", 32, 416, 208, 2, 2),
    PoolingLayer("YOLOV2", 64, 208, 104, 2, 2),
    PoolingLayer("YOLOV2", 128, 104, 52, 2, 2),
    PoolingLayer("YOLOV2", 256, 52, 26, 2, 2),
    PoolingLayer("YOLOV2", 512, 26, 13, 2, 2),
)
