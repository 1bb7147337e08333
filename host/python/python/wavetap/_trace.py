"""A decoded dispatch as NumPy arrays. The types of their rows mirror `src/rows.rs`."""

import enum
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt

_SLOT = [("engine", "u4"), ("cu", "u1"), ("simd", "u1"), ("slot", "u1")]
WAVE = np.dtype([("begin", "i8"), ("end", "i8"), ("first", "i8"), ("count", "i8"), *_SLOT, ("finished", "?")])
INSTRUCTION = np.dtype(
    [("time", "i8"), ("duration", "i4"), ("stall", "i4"), ("wave", "u4"), ("line", "u4"), ("category", "u1")],
    align=True,
)
LINE = np.dtype([("code_object", "u8"), ("address", "u8")])
OCCUPANCY = np.dtype([("time", "i8"), *_SLOT, ("start", "?")])


class Category(enum.IntEnum):
    """The type of an executed instruction, as far as the trace tells."""

    NONE = 0
    SMEM = 1
    SALU = 2
    VMEM = 3
    FLAT = 4
    LDS = 5
    VALU = 6
    JUMP = 7
    NEXT = 8
    IMMED = 9
    CONTEXT = 10
    MESSAGE = 11
    BVH = 12
    PENDING = 14


@dataclass(frozen=True, eq=False)
class Trace:
    """What the traced engines saw of one dispatch. Times are shader clock cycles, on each engine's own clock.

    Attributes:
        waves: A row for each traced wave: `begin`, `end`, `engine`, `cu`, `simd`, `slot`, `finished`, and the `first`
            and `count` of its rows in `instructions`.
        instructions: A row for each execution: `time`, `duration` (with the stall), `stall`, `category`, and the
            indices of its `wave` and its `line`.
        lines: A row for each instruction of the program that was reached: `code_object` and ELF `address`. Line 0
            stands for an unknown address.
        texts: The text of each line.
        occupancy: A row for each start and end of any wave: `time`, `engine`, `cu`, `simd`, `slot` and `start`.
        simulated: Whether the simulator made the trace.
        warnings: What is missing or doubtful.
    """

    waves: npt.NDArray[np.void] = field(repr=False)
    instructions: npt.NDArray[np.void] = field(repr=False)
    lines: npt.NDArray[np.void] = field(repr=False)
    texts: list[str] = field(repr=False)
    occupancy: npt.NDArray[np.void] = field(repr=False)
    simulated: bool
    warnings: list[str]

    def instructions_of(self, wave: int) -> npt.NDArray[np.void]:
        """A view of the instructions of the wave with this index."""
        row = self.waves[wave]
        return self.instructions[row["first"] : row["first"] + row["count"]]
