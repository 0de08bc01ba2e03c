# BLAS on row-major blocks. BLAS is column-major and takes 32-bit sizes by address, so each
# wrapper works on the transposes; every size and step must be below 2**31.

from scipy.linalg.cython_blas cimport dgemm, dsyrk


cdef inline void gemm(
    bint transpose_a, bint transpose_b, int m, int n, int depth, double alpha,
    const double* a, int a_step, const double* b, int b_step, double beta, double* c, int c_step,
) noexcept nogil:
    """c = alpha op(a) op(b) + beta c, where c is m x n."""
    cdef char op_a = b"T" if transpose_a else b"N", op_b = b"T" if transpose_b else b"N"
    dgemm(
        &op_b, &op_a, &n, &m, &depth, &alpha, <double*>b, &b_step, <double*>a, &a_step,
        &beta, c, &c_step,
    )


cdef inline void syrk(
    bint transpose, int n, int depth, double alpha, const double* a, int a_step,
    double beta, double* c, int c_step,
) noexcept nogil:
    """The upper triangle of c = alpha op(a) op(a)' + beta c, where c is n x n."""
    cdef char op = b"N" if transpose else b"T", triangle = b"L"
    dsyrk(&triangle, &op, &n, &depth, &alpha, <double*>a, &a_step, &beta, c, &c_step)
