"""Tensors, their views and their elements."""

import math
import operator

from tests.fuzz.oracle.dtypes import UInt
from tests.fuzz.oracle.numbers import Number, cast, require


class Tensor:
    """`shape` elements of the list `cells`, from `start` on. A view shares its list."""

    def __init__(self, shape, dtype, cells=None, start=0):
        self.shape, self.dtype, self.start = shape, dtype, start
        self.cells = [None] * math.prod(shape) if cells is None else cells

    def __getitem__(self, key):
        shape, position = self._locate(key)
        if shape:
            require(position is not None)
            return Tensor(shape, self.dtype, self.cells, position)
        return Element(self, position)

    def __setitem__(self, key, value):
        shape, position = self._locate(key)
        require(not shape and position is not None)
        self.cells[position] = cast(self.dtype, value).defined()

    @property
    def v(self):
        require(not self.shape)
        return self[()]

    @v.setter
    def v(self, value):
        self[()] = value

    def patterns(self):
        return [self.dtype.pattern(value) for value in self.cells]

    def _locate(self, key):
        """The shape that is left, and where it starts, or None if that is out of range."""
        indices = [operator.index(index) for index in (key if isinstance(key, tuple) else (key,))]
        require(len(indices) <= len(self.shape))
        offset = sum(index * math.prod(self.shape[n + 1 :]) for n, index in enumerate(indices))
        inside = all(0 <= index < extent for index, extent in zip(indices, self.shape, strict=False))
        return self.shape[len(indices) :], self.start + offset if inside else None


class Element(Number):
    """What a read gave. Assigning its bits changes the tensor."""

    def __init__(self, tensor, position):
        super().__init__(tensor.dtype, None if position is None else tensor.cells[position])
        self._cells, self._position = tensor.cells, position

    def __setitem__(self, key, value):
        require(self._position is not None)
        low, _, width = self.bounds(key)
        if low < 0:
            return
        kept = self._cells[self._position] & ~((1 << width) - 1 << low)
        self._cells[self._position] = self.dtype.from_pattern(kept | cast(UInt(width), value).defined() << low)


class Structs:
    """A tensor of structs, held as one tensor for each field."""

    def __init__(self, shape, dtypes):
        self.shape, self.fields = shape, {name: Tensor(shape, dtype) for name, dtype in dtypes.items()}

    def __getitem__(self, key):
        return _Struct(self.fields, key)

    def __setitem__(self, key, values):
        for tensor, value in zip(self.fields.values(), values, strict=True):
            tensor[key] = value


class _Struct:
    def __init__(self, fields, key):
        vars(self).update(fields=fields, key=key)

    def __getattr__(self, name):
        return self.fields[name][self.key]

    def __setattr__(self, name, value):
        self.fields[name][self.key] = value
