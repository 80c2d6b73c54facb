"""Transforms of signals."""

from pynn.layers._descriptor import Descriptor, Spatial

__all__ = ["AudioSpectrogram", "Dft", "Hadamard", "Mfcc", "Rfft2d"]


class Rfft2d(Descriptor):
    """``numpy.fft.rfft2(x, length)``, from float32 to complex64.

    Both lengths are powers of two. A second input overrides them.
    """

    length: Spatial = 0


class AudioSpectrogram(Descriptor):
    """From float32 (samples, channels) to the magnitudes (channels, frames, bins) of its spectrum.

    Each frame is weighted with a periodic Hann window and padded with zeros to a power of two.
    """

    window_size: int = 0
    stride: int = 0
    squared: bool = False


class Mfcc(Descriptor):
    """TensorFlow's mel-frequency cepstral coefficients, from a squared `AudioSpectrogram`.

    Frequencies are in hertz. A second input overrides `sample_rate`.
    """

    sample_rate: int = 16000
    lower_frequency: float = 20.0
    upper_frequency: float = 4000.0
    bands: int = 40
    coefficients: int = 13


class Hadamard(Descriptor):
    """The orthonormal Walsh-Hadamard transform of each run of `size` elements on the last axis."""

    size: int = 0


class Dft(Descriptor):
    """The discrete Fourier transform along one axis, of any length.

    The last axis holds each number's real part and, if its size is 2, its imaginary part. A second
    and a third input override `length` and `axis`.

    Parameters
    ----------
    length
        To which the signal is cropped or padded with zeros; 0 for its own.
    onesided
        The signal is real, and its spectrum has only ``length // 2 + 1`` bins.
    """

    length: int = 0
    axis: int = -2
    inverse: bool = False
    onesided: bool = False
