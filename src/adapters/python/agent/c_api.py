"""The few functions of Python's C API that have no counterpart in the language. Each is called with the GIL held."""

from __future__ import annotations

import ctypes
from typing import Any

POINTER, OBJECT = ctypes.c_void_p, ctypes.py_object


def function(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def words_at(address: int, count: int) -> list[int | None]:
    return list((POINTER * count).from_address(address))


raise_in_thread = function("PyThreadState_SetAsyncExc", ctypes.c_int, ctypes.c_ulong, OBJECT)
