"""Holds `simd`, the table through which kernels call the primitives of the level in use."""

from fastreg._core.simd import follow_level, kernel


def _load_primitives():
    global simd
    cdef size_t address = kernel("fastreg._core.primitives").table_address()
    simd = (<Primitives*>address)[0]


follow_level(_load_primitives)
