"""ONNX Runtime's options. Most tune that runtime and change no result, so they are only kept."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum


class ExecutionMode(IntEnum):
    """Has no effect."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """Has no effect."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class GraphOptimizationLevel(IntEnum):
    """Has no effect."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


@dataclass(slots=True)
class _Configured:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def _add_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"there is no configuration entry {key!r}")
        return self._entries[key]


@dataclass(slots=True)
class SessionOptions(_Configured):
    """`intra_op_num_threads` is pynn's `threads`, with 0 for its default."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    add_session_config_entry = _Configured._add_entry
    get_session_config_entry = _Configured._entry

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Has no effect: pynn plans for each shape that it is given."""

    add_free_dimension_override_by_denotation = add_free_dimension_override_by_name


@dataclass(slots=True)
class RunOptions(_Configured):
    """`terminate` refuses the calls that have not started."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False

    add_run_config_entry = _Configured._add_entry
    get_run_config_entry = _Configured._entry
