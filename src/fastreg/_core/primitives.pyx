# build: simd
"""The hot vector loops, written so that the compiler vectorises them at every level.

A compiler may not reorder a floating-point sum, so each sum is spread over an array of
accumulators by hand. A "line" is a row or a column, whichever lies closer together: lines are
`step` apart, and their values `gap` apart. Compilers make a copy of a loop for a gap of one.
"""

cimport cython
from libc.math cimport copysign, fabs
from libc.stdint cimport int16_t

from fastreg._core.lanes cimport LANES
from fastreg._core.matrix cimport SHORT_BLOCK, Matrix, Primitives, is_by_row

ctypedef cython.floating real
# A gap of type char is one. That compiles a function apart for it, whether or not it is inlined.
ctypedef fused spacing:
    char
    Py_ssize_t

cdef enum:
    SPREAD = 4 * LANES  # enough independent sums to hide the latency of an addition
    PAIR = 8 * (1 + LANES // 8)  # the same, for loops that keep several sums each
    QUADS = 1 + LANES // 8  # a Gram tile has this many times 4 rows, to fill 8 registers
    STRIP = 2048  # doubles that stay in the first-level cache while lines stream past

cdef double[STRIP] ZEROS


cdef inline double total(const double* sums, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef double even = 0, odd = 0
    for k in range(count // 2):
        even += sums[2 * k]
        odd += sums[2 * k + 1]
    return even + odd


cdef double dot(Py_ssize_t n, const double* x, const double* y) noexcept nogil:
    cdef double[SPREAD] sums
    cdef double result = 0
    cdef Py_ssize_t i, k, whole = n // SPREAD * SPREAD
    if whole:
        for k in range(SPREAD):
            sums[k] = 0
        for i in range(n // SPREAD):
            for k in range(SPREAD):
                sums[k] += x[i * SPREAD + k] * y[i * SPREAD + k]
        result = total(sums, SPREAD)
    for i in range(whole, n):
        result += x[i] * y[i]
    return result


cdef double max_abs(Py_ssize_t n, const double* x) noexcept nogil:
    """The largest magnitude, or NaN if any value is NaN or infinite."""
    cdef double[SPREAD] largest, poison
    cdef double result = 0
    cdef Py_ssize_t i, k
    for k in range(SPREAD):
        largest[k] = poison[k] = 0
    for i in range(n // SPREAD):
        for k in range(SPREAD):
            largest[k] = max(largest[k], fabs(x[i * SPREAD + k]))
            poison[k] += 0 * x[i * SPREAD + k]
    for i in range(n // SPREAD * SPREAD, n):
        result = max(result, fabs(x[i]))
        poison[0] += 0 * x[i]
    for k in range(SPREAD):
        result = max(result, largest[k])
    return result + total(poison, SPREAD)


cdef void axpy(Py_ssize_t n, double a, const double* x, double* y) noexcept nogil:
    """y += a x"""
    cdef Py_ssize_t i
    for i in range(n):
        y[i] += a * x[i]


cdef void rotate(Py_ssize_t n, double c, double s, double* x, double* y) noexcept nogil:
    """x, y = c x + s y, c y - s x"""
    cdef Py_ssize_t i
    for i in range(n):
        x[i], y[i] = c * x[i] + s * y[i], c * y[i] - s * x[i]


cdef inline void dot_four_lines(
    const real** line, spacing given_gap, const double* line_shift, const double* shift,
    Py_ssize_t n, const double* v, const double* last, double* out,
) noexcept nogil:
    """Write 8 partial sums for each line.

    `last` is the last 8 values of v, with zeros for those that whole groups of 8 cover.
    """
    cdef double[4][8] sums
    cdef Py_ssize_t i, k, m, at, gap = 1 if spacing is char else given_gap
    for m in range(4):
        for k in range(8):
            at = n - 8 + k
            sums[m][k] = (line[m][at * gap] - (line_shift[m] + shift[at])) * last[k]
    for i in range((n - 1) // 8):
        for m in range(4):
            for k in range(8):
                at = i * 8 + k
                sums[m][k] += (line[m][at * gap] - (line_shift[m] + shift[at])) * v[at]
    for m in range(4):
        for k in range(8):
            out[8 * m + k] = sums[m][k]


cdef inline double total_of_eight(const double* x) noexcept nogil:
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]))


cdef inline void dot_short_lines(
    const real* data, Py_ssize_t count, Py_ssize_t length, Py_ssize_t step, Py_ssize_t gap,
    const double* center, const double* v, double* out,
) noexcept nogil:
    """With a constant length and step, this is vectorised across the lines."""
    cdef double value
    cdef Py_ssize_t i, j
    for i in range(count):
        value = 0
        for j in range(length):
            value += (data[i * step + j * gap] - center[j]) * v[j]
        out[i] = value


cdef void dot_lines(
    const real* data, Py_ssize_t count, Py_ssize_t length, Py_ssize_t step, Py_ssize_t gap,
    const double* line_center, const double* center, const double* v, double* out,
) noexcept nogil:
    """out[i] = (line i, centred) . v, for lines of at least 8 values."""
    cdef const real* line[4]
    cdef double[4] line_shift
    cdef double[32] dots
    cdef double[8] last
    cdef const double* shift
    cdef Py_ssize_t i, m, which, strip, start, size, strips = (length + STRIP - 1) // STRIP
    for strip in range(strips):
        start = strip * length // strips
        size = (strip + 1) * length // strips - start
        shift = center + start if center else ZEROS
        for m in range(8):
            last[m] = v[start + size - 8 + m] if m >= (8 - size % 8) % 8 else 0
        for i in range(0, count, 4):
            for m in range(4):
                which = min(i + m, count - 1)
                line[m] = data + which * step + start * gap
                line_shift[m] = line_center[which] if line_center else 0
            if gap == 1:
                dot_four_lines(line, <char>1, line_shift, shift, size, v + start, last, dots)
            else:
                dot_four_lines(line, gap, line_shift, shift, size, v + start, last, dots)
            for m in range(min(4, count - i)):
                out[i + m] = total_of_eight(dots + 8 * m) + (out[i + m] if strip else 0)


cdef void multiply_narrow(
    const Matrix* A, const real* data, const double* w, double* out
) noexcept nogil:
    cdef double[8] center, factors  # copies, which `out` cannot overlap
    cdef Py_ssize_t j, packed = A.cols if A.col_step == 1 and A.row_step == A.cols else 0
    for j in range(A.cols):
        center[j], factors[j] = A.center[j] if A.center else 0, w[j]
    if packed == 2:
        dot_short_lines(data, A.rows, 2, 2, 1, center, factors, out)
    elif packed == 3:
        dot_short_lines(data, A.rows, 3, 3, 1, center, factors, out)
    elif packed == 4:
        dot_short_lines(data, A.rows, 4, 4, 1, center, factors, out)
    else:
        dot_short_lines(data, A.rows, A.cols, A.row_step, A.col_step, center, factors, out)


cdef void sum_lines(
    const real* data, Py_ssize_t count, Py_ssize_t length, Py_ssize_t step, Py_ssize_t gap,
    const double* line_center, const double* center, const double* v, double* out,
) noexcept nogil:
    """out = the sum of v[i] * (line i, centred)"""
    cdef const real* line[4]
    cdef double[4] line_shift, factor
    cdef const double* shift
    cdef double value
    cdef Py_ssize_t i, j, m, which, strip, start
    for j in range(length):
        out[j] = 0
    for strip in range((length + STRIP - 1) // STRIP):
        start = strip * STRIP
        shift = center + start if center else ZEROS
        for i in range(0, count, 4):
            for m in range(4):
                which = min(i + m, count - 1)
                line[m] = data + which * step + start * gap
                line_shift[m] = line_center[which] if line_center else 0
                factor[m] = v[which] if i + m < count else 0
            for j in range(min(<Py_ssize_t>STRIP, length - start)):
                value = out[start + j]
                for m in range(4):
                    value += (line[m][j * gap] - (line_shift[m] + shift[j])) * factor[m]
                out[start + j] = value


cdef void multiply(
    const Matrix* A, const real* data, bint transposed, const double* v, double* out
) noexcept nogil:
    if transposed and (is_by_row(A) or A.rows < 8):
        sum_lines(data, A.rows, A.cols, A.row_step, A.col_step, NULL, A.center, v, out)
    elif transposed:
        dot_lines(data, A.cols, A.rows, A.col_step, A.row_step, A.center, NULL, v, out)
    elif not is_by_row(A):
        sum_lines(data, A.cols, A.rows, A.col_step, A.row_step, A.center, NULL, v, out)
    elif A.cols < 8:
        multiply_narrow(A, data, v, out)
    else:
        dot_lines(data, A.rows, A.cols, A.row_step, A.col_step, NULL, A.center, v, out)


cdef void matvec(const Matrix* A, const double* w, double* out) noexcept nogil:
    """out = A w"""
    if A.single:
        multiply(A, <const float*>A.data, False, w, out)
    else:
        multiply(A, <const double*>A.data, False, w, out)


cdef void rmatvec(const Matrix* A, const double* r, double* out) noexcept nogil:
    """out = A' r"""
    if A.single:
        multiply(A, <const float*>A.data, True, r, out)
    else:
        multiply(A, <const double*>A.data, True, r, out)


cdef inline void sum_one_column(
    const real* line, Py_ssize_t n, spacing given_gap, double center, const double* weights,
    double* sum, double* square,
) noexcept nogil:
    cdef double[PAIR] first, second
    cdef double value
    cdef Py_ssize_t i, k, gap = 1 if spacing is char else given_gap
    for k in range(PAIR):
        first[k] = second[k] = 0
    for i in range(n // PAIR):
        for k in range(PAIR):
            value = line[(i * PAIR + k) * gap] - center
            first[k] += weights[i * PAIR + k] * value
            second[k] += weights[i * PAIR + k] * value * value
    sum[0], square[0] = total(first, PAIR), total(second, PAIR)
    for i in range(n // PAIR * PAIR, n):
        value = line[i * gap] - center
        sum[0] += weights[i] * value
        square[0] += weights[i] * value * value


cdef void column_sums_of(
    const Matrix* A, const real* data, const double* weights, double* sums, double* squares
) noexcept nogil:
    cdef const real* line
    cdef const double* center = A.center
    cdef double value, weight
    cdef Py_ssize_t i, j, gap = A.col_step
    if is_by_row(A):
        for j in range(A.cols):
            sums[j] = squares[j] = 0
        for i in range(A.rows):
            line, weight = data + i * A.row_step, weights[i]
            for j in range(A.cols):
                value = line[j * gap] - center[j]
                sums[j] += weight * value
                squares[j] += weight * value * value
        return
    for j in range(A.cols):
        line = data + j * A.col_step
        if A.row_step == 1:
            sum_one_column(line, A.rows, <char>1, center[j], weights, sums + j, squares + j)
        else:
            sum_one_column(line, A.rows, A.row_step, center[j], weights, sums + j, squares + j)


cdef void column_sums(
    const Matrix* A, const double* weights, double* sums, double* squares
) noexcept nogil:
    """The weighted sum and sum of squares of each column. A must have a center."""
    if A.single:
        column_sums_of(A, <const float*>A.data, weights, sums, squares)
    else:
        column_sums_of(A, <const double*>A.data, weights, sums, squares)


cdef inline void turn_four_columns(
    const Matrix* A, const real* data, Py_ssize_t first, const double* row_scale, double* out,
    Py_ssize_t row_step,
) noexcept nogil:
    """Columns into rows. Several at a time keep more reads from memory in flight."""
    cdef double[4] shift, row
    cdef Py_ssize_t i, m, down = A.row_step, across = A.col_step
    for m in range(4):
        shift[m] = A.center[first + m] if A.center else 0
    for i in range(A.rows):
        for m in range(4):
            row[m] = (data[i * down + m * across] - shift[m]) * (row_scale[i] if row_scale else 1)
        for m in range(4):
            out[i * row_step + m] = row[m]


cdef void pack_from(
    const Matrix* A, const real* data, const double* row_scale, double* out,
    Py_ssize_t row_step, Py_ssize_t col_step,
) noexcept nogil:
    cdef const real* line
    cdef const double* center = A.center
    cdef double scale, shift
    cdef Py_ssize_t i, j, down = A.row_step, across = A.col_step, turned = 0
    if is_by_row(A):
        for i in range(A.rows):
            line, scale = data + i * down, row_scale[i] if row_scale else 1
            for j in range(A.cols):
                shift = center[j] if center else 0
                out[i * row_step + j * col_step] = (line[j * across] - shift) * scale
    else:
        if col_step == 1:
            turned = A.cols // 4 * 4
        for j in range(0, turned, 4):
            turn_four_columns(A, data + j * across, j, row_scale, out + j, row_step)
        for j in range(turned, A.cols):
            line, shift = data + j * across, center[j] if center else 0
            for i in range(A.rows):
                scale = row_scale[i] if row_scale else 1
                out[i * row_step + j * col_step] = (line[i * down] - shift) * scale


cdef void pack(
    const Matrix* A, const double* row_scale, double* out,
    Py_ssize_t row_step, Py_ssize_t col_step,
) noexcept nogil:
    """Copy A to `out`, with each row times its scale (or NULL)."""
    if A.single:
        pack_from(A, <const float*>A.data, row_scale, out, row_step, col_step)
    else:
        pack_from(A, <const double*>A.data, row_scale, out, row_step, col_step)


cdef inline void add_gram_tile(
    Py_ssize_t rows, Py_ssize_t step, const double* left, const double* right, double* gram
) noexcept nogil:
    cdef double[QUADS][4][8] sums
    cdef double value
    cdef Py_ssize_t row, quad, i, j
    for quad in range(QUADS):
        for i in range(4):
            for j in range(8):  # starting from zeros would cost a slow memset
                sums[quad][i][j] = left[4 * quad + i] * right[j]
    for row in range(1, rows):
        for j in range(8):  # written out, or GCC takes the quads one after the other
            value = right[row * step + j]
            for i in range(4):
                sums[0][i][j] += left[row * step + i] * value
            for i in range(4 * (QUADS - 1)):
                sums[QUADS - 1][i][j] += left[row * step + 4 + i] * value
    for quad in range(QUADS):
        for i in range(4):
            for j in range(8):
                gram[(4 * quad + i) * step + j] += sums[quad][i][j]


cdef void add_gram(
    Py_ssize_t rows, Py_ssize_t cols, Py_ssize_t step, const double* block, double* gram
) noexcept nogil:
    """Add the upper triangle of block' block to gram. Both have rows `step` apart.

    Whole tiles are read and written, so both must be padded to `step` columns and gram to
    `step` rows. For narrow blocks this beats BLAS, which would first pack them again.
    """
    cdef Py_ssize_t tile, i, j
    for j in range(0, cols, 8):
        for tile in range((min(j + 8, cols) + 4 * QUADS - 1) // (4 * QUADS)):
            i = 4 * QUADS * tile
            add_gram_tile(rows, step, block + i, block + j, gram + i * step + j)


cdef void quantise(Py_ssize_t n, double scale, const double* x, int16_t* out) noexcept nogil:
    """out = scale x, rounded to the nearest integer"""
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <int16_t><int>(x[i] * scale + copysign(0.5, x[i]))


cdef double short_dot(Py_ssize_t n, const int16_t* x, const float* y) noexcept nogil:
    """x . y in float32"""
    cdef float[SHORT_BLOCK] sums
    cdef float[8] folded
    cdef Py_ssize_t i, k
    for k in range(SHORT_BLOCK):
        sums[k] = 0
    for i in range(n // SHORT_BLOCK):
        for k in range(SHORT_BLOCK):
            sums[k] += x[i * SHORT_BLOCK + k] * y[i * SHORT_BLOCK + k]
    for k in range(8):
        folded[k] = (sums[k] + sums[k + 8]) + (sums[k + 16] + sums[k + 24])
    return (
        ((folded[0] + folded[4]) + (folded[1] + folded[5]))
        + ((folded[2] + folded[6]) + (folded[3] + folded[7]))
    )


cdef Primitives table = Primitives(
    dot, max_abs, axpy, rotate, matvec, rmatvec, column_sums, pack, add_gram, quantise, short_dot,
    120 if LANES < 4 else 256 if LANES < 8 else 400,
)


VECTOR_WIDTH = LANES


def table_address():
    return <size_t>&table
