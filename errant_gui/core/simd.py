"""Vectors of eight float32 lanes for numba kernels that LLVM does not vectorize well by itself.

The operations emit generic LLVM IR, which compiles for any processor, and follow the kernel's
`fastmath` option. A scalar operand is converted to float32 and broadcast. Arrays must be 2-D and
C-contiguous, and indices are not checked, so rows need padding. numba's cache does not track this
file: after changing it, delete the `.nbi` files of the kernels that use it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from itertools import batched, cycle
from typing import Any

# Import numba first: a submodule could be partly initialized while another thread imports numba.
import numba  # noqa: F401
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from errant_gui.core.types import Float32Array

type Vector = Any
"""Annotation of a vector in a kernel. It supports `+`, `-`, `*` and `/`."""

LANE_COUNT = 8
CACHE_LINE_FLOATS = 16
WINDOW_SIZE = 4
"""Number of adjacent elements that `gather_windows` returns."""

_cgutils: Any = cgutils
_types: Any = types
_FLOAT = ir.FloatType()
_INT32 = ir.IntType(32)
_FLOAT_VECTOR = ir.VectorType(_FLOAT, LANE_COUNT)
_INT_VECTOR = ir.VectorType(_INT32, LANE_COUNT)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("float32x8")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, _FLOAT_VECTOR)  # type: ignore[no-untyped-call]


_VECTOR = _VectorType()


def round_up_to_lanes(count: int) -> int:
    return -(-count // LANE_COUNT) * LANE_COUNT


def allocate_aligned(*shape: int) -> Float32Array:
    """Return an uninitialized array that starts on a cache line."""
    size = math.prod(shape)
    memory = np.empty(size + CACHE_LINE_FLOATS, np.float32)
    offset = -(memory.__array_interface__["data"][0] // memory.itemsize) % CACHE_LINE_FLOATS
    return memory[offset : offset + size].reshape(shape)


class _Emitter:
    """IR builder for one call. It converts the arguments by their position."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        self._context = context
        self._types = signature.args
        self._arguments = arguments

    def get_scalar(self, position: int, scalar_type: Any = types.intp) -> Any:
        value, value_type = self._arguments[position], self._types[position]
        return self._context.cast(self.builder, value, value_type, scalar_type)

    def get_items(self, position: int, scalar_type: Any = types.intp) -> list[Any]:
        values = _cgutils.unpack_tuple(self.builder, self._arguments[position])
        return [
            self._context.cast(self.builder, value, value_type, scalar_type)
            for value, value_type in zip(values, self._types[position], strict=True)
        ]

    def get_vector(self, position: int) -> Any:
        if self._types[position] == _VECTOR:
            return self._arguments[position]
        return self.broadcast(self.get_scalar(position, types.float32))

    def broadcast(self, scalar: Any) -> Any:
        vector = ir.Constant(ir.VectorType(scalar.type, LANE_COUNT), None)
        vector = self.builder.insert_element(vector, scalar, _INT32(0))
        return self.shuffle(vector, vector, [0] * LANE_COUNT)

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        mask = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(first, second, mask)

    def locate_element(self, position: int = 1) -> tuple[Any, Any]:
        """Return the address of the (row, column) at `position` in argument 0, and its row size."""
        array_type = self._types[0]
        if array_type != types.Array(types.float32, 2, "C"):
            raise TypeError(f"expected a C-contiguous 2-D float32 array, got {array_type}")
        array = self._context.make_array(array_type)(
            self._context, self.builder, self._arguments[0]
        )
        row_size = self.builder.extract_value(array.shape, 1)
        row_start = self.builder.mul(self.get_scalar(position), row_size)
        index = self.builder.add(row_start, self.get_scalar(position + 1))
        return self.builder.gep(array.data, [index]), row_size

    def load(self, address: Any, lane_count: int) -> Any:
        pointer_type = ir.VectorType(_FLOAT, lane_count).as_pointer()
        return self.builder.load(self.builder.bitcast(address, pointer_type), align=4)

    def store(self, address: Any, vector: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(address, vector.type.as_pointer()), align=4)


def _define_intrinsic(resolve_types: Callable[..., Any]) -> Any:
    return intrinsic(resolve_types)


def _create_codegen(emit: Callable[[_Emitter], Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(
        _Emitter(context, builder, signature, arguments)
    )


def _register_operator(function: Callable[..., Any], instruction: str) -> None:
    def infer_type(first: Any, second: Any) -> _VectorType | None:
        return _VECTOR if _VECTOR in (first, second) else None

    def emit(emitter: _Emitter) -> Any:
        operands = emitter.get_vector(0), emitter.get_vector(1)
        return getattr(emitter.builder, instruction)(*operands)

    type_callable(function)(lambda context: infer_type)
    for operand_types in (_VECTOR, _VECTOR), (_VECTOR, types.Number), (types.Number, _VECTOR):
        lower_builtin(function, *operand_types)(_create_codegen(emit))  # type: ignore[no-untyped-call]


_register_operator(operator.add, "fadd")
_register_operator(operator.iadd, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")
_register_operator(operator.truediv, "fdiv")


@_define_intrinsic
def broadcast(_: Any, scalar: Any) -> Any:
    return _VECTOR(scalar), _create_codegen(lambda emitter: emitter.get_vector(0))


@_define_intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Return `array[row, column : column + 8]`."""
    return _VECTOR(array, row, column), _create_codegen(
        lambda emitter: emitter.load(emitter.locate_element()[0], LANE_COUNT)
    )


@_define_intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Assign `vector` to `array[row, column : column + 8]`."""
    return types.void(array, row, column, vector), _create_codegen(
        lambda emitter: emitter.store(emitter.locate_element()[0], emitter.get_vector(3))
    )


@_define_intrinsic
def store_interleaved(_: Any, array: Any, row: Any, column: Any, a: Any, b: Any, c: Any) -> Any:
    """Assign a₀, b₀, c₀, a₁, … to `array[row, column : column + 24]`."""

    def emit(emitter: _Emitter) -> None:
        a, b, c = map(emitter.get_vector, (3, 4, 5))
        lanes = range(2 * LANE_COUNT)
        order = [lane + LANE_COUNT * source for lane in range(LANE_COUNT) for source in range(3)]
        result = emitter.shuffle(emitter.shuffle(a, b, lanes), emitter.shuffle(c, c, lanes), order)
        emitter.store(emitter.locate_element()[0], result)

    return types.void(array, row, column, a, b, c), _create_codegen(emit)


@_define_intrinsic
def store_alternate(_: Any, array: Any, row: Any, column: Any, vector: Any, parity: Any) -> Any:
    """Assign `vector[parity::2]` to `array[row, column : column + 4]`. `parity` is a literal."""
    if not isinstance(parity, types.IntegerLiteral):
        return None

    def emit(emitter: _Emitter) -> None:
        value = emitter.get_vector(3)
        lanes = range(parity.literal_value, LANE_COUNT, 2)
        emitter.store(emitter.locate_element()[0], emitter.shuffle(value, value, lanes))

    return types.void(array, row, column, vector, parity), _create_codegen(emit)


@_define_intrinsic
def gather(_: Any, array: Any, row: Any, column: Any, offsets: Any) -> Any:
    """Return 4 floats at each of 2 `offsets` from `array[row, column]`, or 2 at each of 4."""

    def emit(emitter: _Emitter) -> Any:
        origin, _ = emitter.locate_element()
        pieces = [
            emitter.load(emitter.builder.gep(origin, [offset]), LANE_COUNT // len(offsets))
            for offset in emitter.get_items(3)
        ]
        while len(pieces) > 1:
            lanes = range(2 * pieces[0].type.count)
            pieces = [emitter.shuffle(a, b, lanes) for a, b in batched(pieces, 2, strict=True)]
        return pieces[0]

    return _VECTOR(array, row, column, offsets), _create_codegen(emit)


@_define_intrinsic
def gather_windows(_: Any, array: Any, row: Any, column: Any, rows: Any, columns: Any) -> Any:
    """Return four vectors. Lane i of vector k is `array[row + rows[i], column + columns[i] + k]`.

    `rows` and `columns` hold whole numbers.
    """

    def emit(emitter: _Emitter) -> Any:
        builder = emitter.builder
        origin, row_size = emitter.locate_element()
        rows, columns = (builder.fptosi(emitter.get_vector(index), _INT_VECTOR) for index in (3, 4))
        row_sizes = emitter.broadcast(builder.trunc(row_size, _INT32))
        offsets = builder.add(builder.mul(rows, row_sizes), columns)
        windows = [
            emitter.load(builder.gep(origin, [builder.extract_element(offsets, _INT32(lane))]), 4)
            for lane in range(LANE_COUNT)
        ]
        # Two 4 × 4 transpositions, one in each half of the vectors.
        a, b, c, d = (emitter.shuffle(windows[i], windows[i + 4], range(8)) for i in range(4))
        results = [
            emitter.shuffle(
                emitter.shuffle(a, b, interleaving), emitter.shuffle(c, d, interleaving), halves
            )
            for interleaving in ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15])
            for halves in ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15])
        ]
        return _cgutils.pack_array(builder, results)

    return _types.UniTuple(_VECTOR, 4)(array, row, column, rows, columns), _create_codegen(emit)


def _define_unary(name: str) -> Any:
    def emit(emitter: _Emitter) -> Any:
        function_type = ir.FunctionType(_FLOAT_VECTOR, [_FLOAT_VECTOR])
        function = _cgutils.get_or_insert_function(
            emitter.builder.module, function_type, f"llvm.{name}.v{LANE_COUNT}f32"
        )
        return emitter.builder.call(function, [emitter.get_vector(0)])

    return _define_intrinsic(lambda _, vector: (_VECTOR(vector), _create_codegen(emit)))


def _define_selection(comparison: str, get_operands: Callable[[Any, Any], Sequence[Any]]) -> Any:
    """Define f(a, b) as `x if left <comparison> right else y`, given (left, right, x, y)."""

    def emit(emitter: _Emitter) -> Any:
        left, right, *choices = get_operands(emitter.get_vector(0), emitter.get_vector(1))
        builder = emitter.builder
        return builder.select(builder.fcmp_ordered(comparison, left, right), *choices)

    return _define_intrinsic(lambda _, a, b: (_VECTOR(a, b), _create_codegen(emit)))


_ZEROS, _ONES = (_FLOAT_VECTOR([value] * LANE_COUNT) for value in (0.0, 1.0))

sqrt = _define_unary("sqrt")
absolute = _define_unary("fabs")
floor = _define_unary("floor")
minimum = _define_selection("<", lambda a, b: (a, b, a, b))
maximum = _define_selection(">", lambda a, b: (a, b, a, b))
compare_equal = _define_selection("==", lambda a, b: (a, b, _ONES, _ZEROS))
"""Returns 1 in the lanes that are equal, and 0 in the others."""
select_if_non_negative = _define_selection(">=", lambda a, b: (a, _ZEROS, b, _ZEROS))
"""Returns its second operand where the first is non-negative, and 0 elsewhere."""


@_define_intrinsic
def select(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes where `condition` is non-negative, and `b` in the others."""

    def emit(emitter: _Emitter) -> Any:
        mask = emitter.builder.fcmp_ordered(">=", emitter.get_vector(0), _ZEROS)
        return emitter.builder.select(mask, emitter.get_vector(1), emitter.get_vector(2))

    return _VECTOR(condition, a, b), _create_codegen(emit)


@_define_intrinsic
def are_equal(_: Any, a: Any, b: Any) -> Any:
    """Return whether all lanes are equal."""

    def emit(emitter: _Emitter) -> Any:
        builder = emitter.builder
        differs = builder.fcmp_unordered("!=", emitter.get_vector(0), emitter.get_vector(1))
        bits = builder.bitcast(differs, ir.IntType(LANE_COUNT))
        return builder.icmp_unsigned("==", bits, bits.type(0))

    return types.boolean(a, b), _create_codegen(emit)


def define_shuffle(*lanes: int) -> Any:
    """Define f(a, b) as the vector of `lanes`. Those of `b` are 8 to 15."""

    def emit(emitter: _Emitter) -> Any:
        return emitter.shuffle(emitter.get_vector(0), emitter.get_vector(1), lanes)

    return _define_intrinsic(lambda _, a, b: (_VECTOR(a, b), _create_codegen(emit)))


@_define_intrinsic
def pack(_: Any, scalars: Any) -> Any:
    """Return the vector of a tuple of scalars, which is repeated to fill the lanes."""

    def emit(emitter: _Emitter) -> Any:
        vector = _ZEROS
        for lane, scalar in zip(range(LANE_COUNT), cycle(emitter.get_items(0, types.float32))):
            vector = emitter.builder.insert_element(vector, scalar, _INT32(lane))
        return vector

    return _VECTOR(scalars), _create_codegen(emit)


@_define_intrinsic
def get_lane(_: Any, vector: Any, lane: Any) -> Any:
    return types.float32(vector, lane), _create_codegen(
        lambda emitter: emitter.builder.extract_element(
            emitter.get_vector(0), emitter.get_scalar(1)
        )
    )


@_define_intrinsic
def get_index(_: Any, vector: Any, lane: Any, max_index: Any) -> Any:
    """Return one lane as an integer from 0 to `max_index`, even if it is NaN."""

    def emit(emitter: _Emitter) -> Any:
        builder = emitter.builder
        integers = builder.fptosi(emitter.get_vector(0), _INT_VECTOR)
        limit = emitter.get_scalar(2)
        index = builder.zext(builder.extract_element(integers, emitter.get_scalar(1)), limit.type)
        return builder.select(builder.icmp_unsigned("<", index, limit), index, limit)

    return types.intp(vector, lane, max_index), _create_codegen(emit)


@_define_intrinsic
def lane_range(_: Any, start: Any) -> Any:
    """Return the vector (start, start + 1, …, start + 7)."""
    offsets = _FLOAT_VECTOR([float(lane) for lane in range(LANE_COUNT)])
    return _VECTOR(start), _create_codegen(
        lambda emitter: emitter.builder.fadd(emitter.get_vector(0), offsets)
    )


@_define_intrinsic
def truncate(_: Any, vector: Any) -> Any:
    """Round toward zero. The lanes must be within the range of int32."""

    def emit(emitter: _Emitter) -> Any:
        integers = emitter.builder.fptosi(emitter.get_vector(0), _INT_VECTOR)
        return emitter.builder.sitofp(integers, _FLOAT_VECTOR)

    return _VECTOR(vector), _create_codegen(emit)
