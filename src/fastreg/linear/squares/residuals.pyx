# build: simd
# build: exact
"""X'W(y - Xw - b) as if in twice the precision, for iterative refinement.

Each sum is a pair (high, low) in which `low` collects the rounding errors of `high`
(Ogita, Rump and Oishi, "Accurate sum and dot product", 2005).
"""

from libc.math cimport fma

from fastreg._core.buffers cimport values
from fastreg._core.compensated cimport add_product
from fastreg.linear.design.base cimport Design
from fastreg.linear.rows cimport Rows

from numpy import empty, zeros

from fastreg._core.threads import parallel_map, row_blocks

cdef enum:
    SPREAD = 8  # independent sums for each column
    HEIGHT = 17 * SPREAD  # rows in a block; a power of two would make its columns share cache sets
    TASK_PRODUCTS = 1 << 18
    MAX_TASKS = 256


cdef inline double weighted_residuals(
    const double* block, Py_ssize_t count, Py_ssize_t p, const double* y, const double* w,
    double b, const double* weights, double* high, double* low,
) noexcept nogil:
    """Set (high, low) to weights * (y - Xw - b), and return the weighted sum of squares."""
    cdef Py_ssize_t i, j
    cdef double factor, residual, error, squares = 0
    for i in range(count):
        high[i], low[i] = y[i], 0
        add_product(&high[i], &low[i], b, -1)
    for j in range(p):
        factor = -w[j]
        for i in range(count):
            add_product(&high[i], &low[i], block[j * HEIGHT + i], factor)
    for i in range(count):
        residual, error = high[i], 0
        add_product(&residual, &error, low[i], 1)
        factor = weights[i] if weights else 1
        high[i] = factor * residual
        low[i] = fma(factor, residual, -high[i]) + factor * error
        squares += high[i] * residual
    return squares


cdef inline void add_dot(
    const double* x, const double* high, const double* low, Py_ssize_t groups, double* sums
) noexcept nogil:
    """Add x . (high, low) to `sums`, which holds SPREAD high parts and then as many low ones."""
    cdef double[SPREAD] sum_high, sum_low
    cdef Py_ssize_t group, m, i
    for m in range(SPREAD):
        sum_high[m], sum_low[m] = sums[m], sums[SPREAD + m]
    for group in range(groups):
        for m in range(SPREAD):
            i = group * SPREAD + m
            add_product(&sum_high[m], &sum_low[m], x[i], high[i])
            sum_low[m] = fma(x[i], low[i], sum_low[m])
    for m in range(SPREAD):
        sums[m], sums[SPREAD + m] = sum_high[m], sum_low[m]


cdef object sum_rows(
    Rows rows, const double* weights, const double* coef, const double* intercept,
    Py_ssize_t start, Py_ssize_t stop,
):
    """For each target, pairs for [X 1]'Wr and then for r'Wr, over rows start:stop."""
    cdef Py_ssize_t p = rows.n_features, k = rows.width - p - 1, per_target = 2 * SPREAD * (p + 1)
    result, scratch = zeros((k, p + 2, 2)), zeros(HEIGHT * rows.width + k * per_target)
    cdef double* totals = values(result)
    cdef double* block = values(scratch)
    cdef double* sums = block + HEIGHT * rows.width
    cdef double* pair
    cdef double[HEIGHT] high, low
    cdef Py_ssize_t t, i, j, count, groups
    with nogil:
        while start < stop:
            count = min(<Py_ssize_t>HEIGHT, stop - start)
            groups = (count + SPREAD - 1) // SPREAD
            rows.pack(start, start + count, block, 1, HEIGHT)
            for i in range(count, groups * SPREAD):
                high[i] = low[i] = 0
            for t in range(k):
                totals[2 * (t * (p + 2) + p + 1)] += weighted_residuals(
                    block, count, p, block + (p + t) * HEIGHT, coef + t * p, intercept[t],
                    weights + start if weights else NULL, high, low,
                )
                for j in range(p + 1):
                    add_dot(
                        block + (j if j < p else p + k) * HEIGHT, high, low, groups,
                        sums + t * per_target + 2 * SPREAD * j,
                    )
            start += count
        for t in range(k):
            for j in range(p + 1):
                pair = totals + 2 * (t * (p + 2) + j)
                for i in range(SPREAD):
                    add_product(pair, pair + 1, sums[i], 1)
                    pair[1] += sums[SPREAD + i]
                sums += 2 * SPREAD
    return result


cdef object sum_in_threads(
    Rows rows, const double* weights, const double* coef, const double* intercept,
    Py_ssize_t height, n_jobs,
):
    def task(block):
        return sum_rows(rows, weights, coef, intercept, block[0], block[1])

    result, *parts = parallel_map(task, row_blocks(rows.n_samples, height), n_jobs)
    cdef double* totals = values(result)
    cdef const double* pairs
    cdef Py_ssize_t i
    for part in parts:
        pairs = values(part)
        for i in range(result.size // 2):
            add_product(&totals[2 * i], &totals[2 * i + 1], pairs[2 * i], 1)
            totals[2 * i + 1] += pairs[2 * i + 1]
    return result


def residual_gradient(Design design, Y, coef, intercept, reduction):
    """(X - mean)'Wr - alpha w for each target, and its (sum Wr, r'Wr), where r = y - Xw - b."""
    cdef Rows rows = Rows(design, Y, None)
    cdef Py_ssize_t t, j, n = rows.n_samples, p = rows.n_features, k = rows.width - p - 1
    cdef const double* weights = NULL
    if design.weights is not None:
        weights = values(design.weights)
    cdef const double* w = values(coef)
    cdef Py_ssize_t height = max(TASK_PRODUCTS // (k * (p + 1)), n // MAX_TASKS, 4 * HEIGHT)
    if n <= height:
        sums = sum_rows(rows, weights, w, values(intercept), 0, n)
    else:
        sums = sum_in_threads(rows, weights, w, values(intercept), height, design.n_jobs)

    gradient_array, moment_array = empty((k, p)), empty((k, 2))
    cdef double* gradient = values(gradient_array)
    cdef double* moments = values(moment_array)
    cdef const double* origin = values(reduction.origin)
    cdef const double* offset = values(reduction.offset)
    cdef const double* pairs = values(sums)
    cdef const double* total
    cdef double high, low, alpha = reduction.alpha
    for t in range(k):
        total = pairs + 2 * p
        for j in range(p):
            high, low = pairs[2 * j], pairs[2 * j + 1]
            add_product(&high, &low, -origin[j], total[0])
            add_product(&high, &low, -origin[j], total[1])
            add_product(&high, &low, -offset[j], total[0] + total[1])
            add_product(&high, &low, -alpha, w[t * p + j])
            gradient[t * p + j] = high + low
        moments[2 * t], moments[2 * t + 1] = total[0] + total[1], total[2] + total[3]
        pairs += 2 * (p + 2)
    return gradient_array, moment_array
