"""The part of PyTorch that Triton's launcher and autotuner use, over HIP by ctypes."""

import builtins
import ctypes
import os
from dataclasses import dataclass
from types import SimpleNamespace

_hip = ctypes.CDLL(os.environ["TRITON_LIBHIP_PATH"])


def _call(name: str, *arguments: object) -> None:
    status = getattr(_hip, name)(*arguments)
    if status:
        raise RuntimeError(f"{name}: HIP error {status}")


def _create(name: str, *arguments: object) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    _call(name, ctypes.byref(handle), *arguments)
    return handle


@dataclass(frozen=True)
class dtype:
    name: str
    itemsize: builtins.int

    def __repr__(self) -> str:
        return f"torch.{self.name}"


float16 = dtype("float16", 2)
float32 = dtype("float32", 4)
int32 = dtype("int32", 4)
int = int32


class Tensor:
    def __init__(self, count: builtins.int, element: dtype) -> None:
        self.dtype = element
        self._bytes = count * element.itemsize
        self._pointer = _create("hipMalloc", ctypes.c_size_t(self._bytes))

    def __del__(self) -> None:
        _hip.hipFree(self._pointer)

    def data_ptr(self) -> builtins.int | None:
        return self._pointer.value

    def ptr_range(self) -> builtins.int:
        return self._bytes

    def zero_(self) -> None:
        _call("hipMemsetAsync", self._pointer, 0, ctypes.c_size_t(self._bytes), None)


def empty(count: builtins.int, dtype: dtype = float32, device: object = None) -> Tensor:
    return Tensor(count, dtype)


class cuda:
    """One GPU and its default stream."""

    class Event:
        def __init__(self, enable_timing: bool = True) -> None:
            self.handle = _create("hipEventCreate")

        def record(self) -> None:
            _call("hipEventRecord", self.handle, None)

        def elapsed_time(self, end: "cuda.Event") -> float:
            milliseconds = ctypes.c_float()
            _call("hipEventElapsedTime", ctypes.byref(milliseconds), self.handle, end.handle)
            return milliseconds.value

    @staticmethod
    def is_available() -> bool:
        return True

    @staticmethod
    def get_device_capability(device: object = None) -> tuple[builtins.int, builtins.int]:
        return 9, 4

    @staticmethod
    def current_device() -> builtins.int:
        return 0

    @staticmethod
    def set_device(device: builtins.int) -> None:
        _call("hipSetDevice", device)

    @staticmethod
    def current_stream(device: object = None) -> SimpleNamespace:
        return SimpleNamespace(cuda_stream=0)

    @staticmethod
    def synchronize(device: object = None) -> None:
        _call("hipDeviceSynchronize")


# Triton takes this as the sign of an AMD GPU.
version = SimpleNamespace(hip="6.3")
