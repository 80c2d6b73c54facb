"""Attention, and the layers that prepare its queries, keys and values."""

from typing import Literal, TypeAlias

from pynn.layers._descriptor import Descriptor

__all__ = ["Attention", "CacheUpdate", "RotaryEmbedding"]

HeadLayout: TypeAlias = Literal["BHSD", "BSHD", "SBHD", "BHDS"]


class Attention(Descriptor):
    """``softmax(scale * query @ keys.T + mask) @ values`` for each head of each batch.

    The inputs are the query, keys and values, of rank 4. If the keys and values have fewer heads,
    consecutive heads of the query share one. Then come, each optional:

    - a mask that broadcasts to (batch, heads, queries, keys): numbers to add to the scores, or
      bools that are False for a hidden key;
    - offsets: the position of the first query among the keys, for each batch or for all;
    - key lengths, likewise: later keys are never read, and the mask need not cover them;
    - sinks: for each head one more score, which takes a share of the softmax and has no value.

    Parameters
    ----------
    scale
        0 stands for ``1 / sqrt(depth)``.
    causal
        Hides the keys after a query's own position.
    softcap
        Unless it is 0, a scaled score ``s`` becomes ``softcap * tanh(s / softcap)``.
    left_window, right_window
        How many keys a query sees before and after its own position; -1 for all.
    query_layout, key_layout, value_layout, output_layout
        The order of Batch, Heads, Sequence and the Depth of a head.
    all_hidden
        The result of a query that sees no key.
    scores
        Adds an output of (batch, heads, queries, keys): the scores after this stage.
    """

    scale: float = 0.0
    causal: bool = False
    softcap: float = 0.0
    left_window: int = -1
    right_window: int = -1
    query_layout: HeadLayout = "BHSD"
    key_layout: HeadLayout = "BHSD"
    value_layout: HeadLayout = "BHSD"
    output_layout: HeadLayout = "BHSD"
    all_hidden: Literal["zero", "nan"] = "zero"
    scores: Literal["none", "scaled", "capped", "masked", "weights"] = "none"


class RotaryEmbedding(Descriptor):
    """Turns pairs ``(a, b)`` of the last axis into ``(a * cos - b * sin, b * cos + a * sin)``.

    The inputs are x, the cosines and the sines. Those two broadcast to x but for the last axis,
    where they have a value for each pair, or for each rotated element.

    Parameters
    ----------
    interleaved
        A pair is two neighbours. Otherwise it has one element of each half.
    size
        How many elements are rotated, before those that are kept; 0 for all.
    """

    interleaved: bool = False
    size: int = 0


class CacheUpdate(Descriptor):
    """A cache with new entries written into it along `axis`.

    The inputs are the cache, the update and, both optional, the position of the update in each
    batch (or one for all), and a length to which a shorter cache first grows by zeros.

    Parameters
    ----------
    circular
        Positions past the end wrap around. Otherwise they are an error.
    """

    axis: int = -2
    circular: bool = False
