"""Thread traces, reports, comparisons and counter plans of AMD GPUs.

>>> capture = wavetap.Capture("results")
>>> trace = capture.dispatches[0].decode()
>>> trace.instructions["stall"].sum()
>>> capture.report()["dispatches"][0]["limiter"]
>>> capture.report()["dispatches"][0]["hotspots"]
>>> wavetap.diff("before", "after", fail_above=5)["outcome"]
>>> wavetap.plan("gfx942", ["memory"])["passes"]
"""

import json
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from . import _native, _trace
from ._native import Error, __version__
from ._trace import Category, Trace

__all__ = ["Capture", "Category", "Dispatch", "Error", "InputWarning", "Trace", "__version__", "diff", "plan"]

_Path = str | os.PathLike[str]


class InputWarning(UserWarning):
    """Part of the input could not be used, or a result is doubtful."""


def _warn(texts: list[str]) -> None:
    if texts:
        more = f" (and {len(texts) - 1} more)" if len(texts) > 1 else ""
        warnings.warn(texts[0] + more, InputWarning, stacklevel=3)


def _paths(paths: _Path | Iterable[_Path]) -> list[_Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@dataclass(frozen=True)
class Dispatch:
    """One traced launch of a kernel: its number within its process, and the shader engines that were traced."""

    id: int
    process: str
    engines: tuple[int, ...]
    simulated: bool
    _capture: _native.Capture = field(repr=False)
    _index: int = field(repr=False)

    def decode(self, engine: int | None = None) -> Trace:
        """Decodes the trace of one engine, or those of all. The result takes 32 bytes an executed instruction."""
        if engine is not None and engine not in self.engines:
            raise Error(f"dispatch {self.id} has traces of the engines {list(self.engines)}, not of {engine}")
        rows, texts, notes = self._capture.decode(self._index, self.engines if engine is None else [engine])
        types = (_trace.WAVE, _trace.INSTRUCTION, _trace.LINE, _trace.OCCUPANCY)
        waves, instructions, lines, occupancy = (np.frombuffer(*pair) for pair in zip(rows, types, strict=True))
        _warn(notes)
        return Trace(waves, instructions, lines, texts, occupancy, self.simulated, notes)


class Capture:
    """A folder as `wavetap record` or rocprofv3 left it, or `.att`, `.rgp` and code object files.

    Args:
        paths: One path or several. Nothing is decoded yet.
        code_objects: More code objects or, for traces without load markers, a mapping from each to its load address.
        threads: How many traces a report decodes at once; 0 is one for each core.
        disassemble: Whether to look for a libLLVM for operand text. No number depends on it.

    Raises:
        Error: A path cannot be read, or a named code object is none.
    """

    def __init__(
        self,
        paths: _Path | Iterable[_Path],
        *,
        code_objects: _Path | Iterable[_Path] | Mapping[_Path, int | None] = (),
        threads: int = 0,
        disassemble: bool = True,
    ) -> None:
        if not (listed := _paths(paths)):
            raise Error("a capture needs at least one path")
        placed = code_objects if isinstance(code_objects, Mapping) else dict.fromkeys(_paths(code_objects))
        self._native = _native.Capture(listed, list(placed.items()), threads, disassemble)

    @cached_property
    def dispatches(self) -> list[Dispatch]:
        """The traced dispatches, by process and number. It raises `Error` if the capture has no traces."""
        return [
            Dispatch(number, process, tuple(engines), simulated, self._native, index)
            for index, (number, process, engines, simulated) in enumerate(self._native.dispatches())
        ]

    def report(
        self,
        *,
        top: int | None = None,
        kernel: str | None = None,
        dispatch: int | None = None,
        rank: int | None = None,
        listing: bool = False,
        metrics: str | Iterable[str] = (),
        extra_counters: _Path | Iterable[_Path] = (),
    ) -> dict[str, Any]:
        """Which kernels took the time (`timing`) and what limits each, as `wavetap report --json` gives it.

        PC samples are under `samples`.

        Args:
            top: How many entries each ranking has.
            kernel: Only kernels whose names hold this.
            dispatch: Only dispatches with this number.
            rank: Only this rank of a parallel job.
            listing: Adds every instruction that ran.
            metrics: Metrics, presets or `NAME=FORMULA` to work out from each kernel's counters.
            extra_counters: More definitions for `metrics`, in the form of ROCm's `counter_defs.yaml`.
        """
        formulas = [metrics] if isinstance(metrics, str) else list(metrics)
        text = self._native.report(top, kernel, dispatch, rank, listing, formulas, _paths(extra_counters))
        report: dict[str, Any] = json.loads(text)
        _warn(report["warnings"])
        return report


def diff(
    before: Capture | _Path,
    after: Capture | _Path,
    *,
    fail_above: float | None = None,
    kernel: str | None = None,
    dispatch: int | None = None,
    rank: int | None = None,
) -> dict[str, Any]:
    """What changed from one capture to another, as `wavetap diff --json --all` gives it.

    Its `outcome` is `better`, `same`, `worse` or `cannot_tell`. A gate lets only the first two through.

    Args:
        before: The earlier capture, or its path.
        after: The later one.
        fail_above: The percentage by which a kernel may slow down. Noise above it gives `cannot_tell`.
        kernel: Only kernels whose names hold this.
        dispatch: Only dispatches with this number.
        rank: Only this rank of a parallel job.
    """
    if fail_above is not None and not 0 <= fail_above < math.inf:
        raise Error(f"fail_above is a percentage from 0 up, such as 5, not {fail_above}")
    first, second = (side if isinstance(side, Capture) else Capture(side) for side in (before, after))
    compared: dict[str, Any] = json.loads(first._native.diff(second._native, fail_above, kernel, dispatch, rank))
    _warn(compared["warnings"])
    return compared


def plan(gpu: str, names: str | Iterable[str], *, extra_counters: _Path | Iterable[_Path] = ()) -> dict[str, Any]:
    """The passes that collect a set of counters, as `wavetap counters plan --json` gives them. It needs no GPU.

    Args:
        gpu: A target such as `gfx942`.
        names: Events, metrics, presets or `BLOCK:EVENT`.
        extra_counters: More definitions, in the form of ROCm's `counter_defs.yaml`.
    """
    text, notes = _native.plan(gpu, names if isinstance(names, str) else " ".join(names), _paths(extra_counters))
    _warn(notes)
    planned: dict[str, Any] = json.loads(text)
    return planned
