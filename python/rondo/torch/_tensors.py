"""Tensors as the library's buffers."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from rondo._errors import InvalidError
from rondo._library import TYPES, Buffer
from rondo._overlap import Use
from rondo.torch._order import Order

_TYPES: dict[torch.dtype, int] = {getattr(torch, name): number for name, number in TYPES.items()}
_BYTE = TYPES["uint8"]


class Staging:
    """The tensors of one call, which all have one dtype. Those that are not contiguous go through a copy.

    A dtype that the library lacks travels as bytes, and cannot be reduced.
    """

    __slots__ = ("_copies", "_order", "_size", "dtype", "kept", "type", "uses")

    def __init__(self, order: Order, dtype: torch.dtype) -> None:
        self._order = order
        self.dtype = dtype
        self.type = _TYPES.get(dtype, _BYTE)
        self._size = 1 if dtype in _TYPES else dtype.itemsize  # Of an element, in those that the library sees.
        self.uses: list[tuple[Tensor, Use]] = []
        self.kept: list[Tensor] = []
        self._copies: list[tuple[Tensor, Tensor]] = []

    def check_arithmetic(self) -> None:
        if self.dtype not in _TYPES:
            raise InvalidError(f"rondo: cannot reduce {self.dtype}: convert or view it as one of {', '.join(TYPES)}")

    def source(self, tensor: Tensor) -> Buffer:
        return self._buffer(self._plain(tensor, writes=False))

    def target(self, tensor: Tensor) -> Buffer:
        plain = self._plain(tensor, writes=True)
        if plain is not tensor:
            self._copies.append((tensor, plain))
        return self._buffer(plain)

    def joined(self, tensors: Sequence[Tensor]) -> Buffer:
        """Returns one source that has all the tensors' elements."""
        return self.source(torch.cat([self._plain(tensor, writes=False).detach().view(-1) for tensor in tensors]))

    def cut(self, whole: Buffer, pieces: int) -> list[Buffer]:
        """Cuts a buffer into equal pieces."""
        count = whole.count // pieces
        stride = count * self.dtype.itemsize // self._size
        return [Buffer((whole.data or 0) + piece * stride, count) for piece in range(pieces)]

    def store(self) -> None:
        if self._copies:
            with torch.inference_mode():  # It allows any tensor to be written, on any thread.
                for tensor, plain in self._copies:
                    tensor.data.copy_(plain)

    def _buffer(self, plain: Tensor) -> Buffer:
        return Buffer(plain.data_ptr(), plain.numel() * self._size)

    def _plain(self, tensor: Tensor, *, writes: bool) -> Tensor:
        if not tensor.is_cpu:
            raise InvalidError(f"rondo: the tensor is on {tensor.device}, and Rondo carries CPU tensors only: move it with cpu()")
        if tensor.dtype is not self.dtype:
            raise InvalidError(f"rondo: the call has tensors of {self.dtype} and of {tensor.dtype}: give them one dtype")
        if tensor.layout is not torch.strided or tensor.is_nested:
            raise InvalidError(f"rondo: this call cannot take a nested tensor or one of layout {tensor.layout}: make it dense")
        use = Use(writes, not tensor.is_contiguous() or tensor.is_conj() or tensor.is_neg())
        if tensor.data_ptr():
            self._order.before_use(tensor, use)
            self.uses.append((tensor, use))
        elif tensor.numel():
            raise InvalidError(f"rondo: this {type(tensor).__name__} has no memory of its own: give a plain tensor, as from to_local()")
        if use.copied:
            tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
        self.kept.append(tensor)
        return tensor


def rescale(tensor: Tensor, size: int, contributors: int) -> None:
    """Multiplies a sum by size / contributors in place. Integers are rounded to the nearest."""
    with torch.inference_mode():
        data = tensor.data
        if data.is_floating_point():
            data.mul_(size / contributors)
        else:
            wide = data.to(torch.int64)
            whole = wide.div(contributors, rounding_mode="floor")
            rest = (wide - whole * contributors) * size + contributors // 2
            data.copy_(whole * size + rest.div(contributors, rounding_mode="floor"))
