from fastreg._core.matrix cimport Primitives


cdef Primitives simd
