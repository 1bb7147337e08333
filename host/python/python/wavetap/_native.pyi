from collections.abc import Sequence
from os import PathLike
from typing import final

__all__ = ["Capture", "Error", "__version__", "plan"]
__version__: str

class Error(ValueError): ...

@final
class Capture:
    def __new__(
        cls,
        paths: Sequence[str | PathLike[str]],
        code_objects: Sequence[tuple[str | PathLike[str], int | None]],
        threads: int,
        disassemble: bool,
    ) -> Capture: ...
    def dispatches(self) -> list[tuple[int, str, list[int], bool]]: ...
    def decode(self, index: int, engines: Sequence[int]) -> tuple[list[bytearray], list[str], list[str]]: ...
    def report(
        self,
        top: int | None,
        kernel: str | None,
        dispatch: int | None,
        rank: int | None,
        listing: bool,
        formulas: Sequence[str],
        definitions: Sequence[str | PathLike[str]],
    ) -> str: ...
    def diff(
        self, after: Capture, fail_above: float | None, kernel: str | None, dispatch: int | None, rank: int | None
    ) -> str: ...

def plan(gpu: str, names: str, definitions: Sequence[str | PathLike[str]]) -> tuple[str, list[str]]: ...
