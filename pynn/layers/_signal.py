"""The Fourier transform."""

from pynn.layers._descriptor import Descriptor, Spatial

__all__ = ["Rfft2d"]


class Rfft2d(Descriptor):
    """``numpy.fft.rfft2(x, length)``, from float32 to complex64.

    Both lengths are powers of two. A second input overrides them.
    """

    length: Spatial = 0
