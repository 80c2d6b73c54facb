"""State and control flow. Variables and subgraphs go by their numbers in the network."""

from pynn.layers._descriptor import Descriptor

__all__ = [
    "AssignVariable",
    "Call",
    "CallOnce",
    "Custom",
    "If",
    "JoinList",
    "ListOffsets",
    "Loop",
    "Merge",
    "PackList",
    "ReadVariable",
    "StandIn",
    "Switch",
    "While",
]


class ReadVariable(Descriptor):
    """The present value of a variable. It has no input."""

    variable: int = 0


class AssignVariable(Descriptor):
    """Makes its input the value of a variable. It has no output."""

    variable: int = 0


class Call(Descriptor):
    """Runs a subgraph on its inputs.

    Parameters
    ----------
    subgraph
        Its number.
    outputs
        How many it has.
    """

    subgraph: int = 1
    outputs: int = 1


class CallOnce(Descriptor):
    """Runs a subgraph without inputs or outputs, on a stream's first run and after each reset.

    Parameters
    ----------
    subgraph
        Its number.
    variable
        The number of a bool scalar that starts false and records the call.
    """

    subgraph: int = 1
    variable: int = 0


class If(Descriptor):
    """Runs one of two subgraphs on the inputs after the first, which is the condition.

    Parameters
    ----------
    then_subgraph, else_subgraph
        Their numbers.
    outputs
        How many each has.
    """

    then_subgraph: int = 1
    else_subgraph: int = 2
    outputs: int = 1


class While(Descriptor):
    """Replaces its inputs with the body's outputs for as long as the condition holds for them.

    Parameters
    ----------
    condition_subgraph, body_subgraph
        Their numbers. The body may change shapes, but not types.
    outputs
        As many as there are inputs.
    """

    condition_subgraph: int = 1
    body_subgraph: int = 2
    outputs: int = 1


class Loop(Descriptor):
    """Runs a subgraph at most a number of times, and for as long as a condition holds.

    The inputs are those two limits, either of which may be ``None``; the values that are carried
    from turn to turn; and those that every turn sees alike. The body takes the turn's number, the
    condition and the values. It gives the next condition, the next carried values and those to
    collect. The outputs are the last carried values, and the collected ones stacked along axis 0.

    Parameters
    ----------
    body_subgraph
        Its number.
    carried, collected
        How many values there are of each kind.
    """

    body_subgraph: int = 1
    carried: int = 1
    collected: int = 0


class PackList(Descriptor):
    """Makes a list of tensors, as uint8 records that `Concat` joins and `StridedSlice` cuts.

    The list holds the input or, given sizes as a second input, its parts.

    Parameters
    ----------
    axis
        The axis that the sizes cut.
    stacked
        The list's tensors lack that axis.
    """

    axis: int = 0
    stacked: bool = False


class ListOffsets(Descriptor):
    """Where each record of a list starts, and then where the last one ends."""


class JoinList(Descriptor):
    """Undoes `PackList`, and has its parameters. The output declares the tensors' type."""

    axis: int = 0
    stacked: bool = False


class Custom(Descriptor):
    """An operator that is supplied when compiling, through ``custom_ops``.

    Parameters
    ----------
    name
        Its key in ``custom_ops``.
    options
        Passed to it as they are.
    outputs
        How many it has.
    cause
        What the error says if it is missing.
    from_onnx
        Whether it is an ONNX operator, which cannot be saved as a TFLite custom operator.
    """

    name: str = ""
    options: bytes = b""
    outputs: int = 1
    cause: str = ""
    from_onnx: bool = False


class Merge(Descriptor):
    """Arm NN's join of two branches. It can be built, inferred and saved, but does not run."""


class Switch(Descriptor):
    """Arm NN's fork into two branches. It can be built, inferred and saved, but does not run."""


class StandIn(Descriptor):
    """Arm NN's placeholder for an unknown operator. It does not run.

    Parameters
    ----------
    outputs
        How many it has. Their shapes must be declared.
    """

    outputs: int = 1
