"""Descriptors: one class for each type of layer, holding its parameters."""

from pynn.layers._attention import *  # noqa: F403
from pynn.layers._boundary import *  # noqa: F403
from pynn.layers._control import *  # noqa: F403
from pynn.layers._conversion import *  # noqa: F403
from pynn.layers._descriptor import Descriptor as Descriptor
from pynn.layers._detection import *  # noqa: F403
from pynn.layers._elementwise import *  # noqa: F403
from pynn.layers._indexing import *  # noqa: F403
from pynn.layers._matrix import *  # noqa: F403
from pynn.layers._movement import *  # noqa: F403
from pynn.layers._normalization import *  # noqa: F403
from pynn.layers._random import *  # noqa: F403
from pynn.layers._recurrent import *  # noqa: F403
from pynn.layers._reduction import *  # noqa: F403
from pynn.layers._shape import *  # noqa: F403
from pynn.layers._signal import *  # noqa: F403
from pynn.layers._spatial import *  # noqa: F403
from pynn.layers._windows import *  # noqa: F403
