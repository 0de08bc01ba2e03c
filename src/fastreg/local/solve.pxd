# The local solve, which turns weighted moments into a fit whichever way they were summed.
# It works on many queries side by side: every array has a last axis of `width` lanes.

from libc.math cimport INFINITY, NAN, sqrt

from fastreg.local.problem cimport Problem, fill_monomials

cdef enum:
    BATCH = 64

cdef struct System:
    Py_ssize_t terms
    const Py_ssize_t* product  # which moment is which product; NULL for a full matrix
    double* moments
    double* size  # [term]: the sum whose rounding bounds the error of the term's own moment
    double* at_query  # [term]: the terms' values at the query
    double* factor  # [term, or y][term]: the unit lower triangle of L D L'
    double* inverse  # [term]: 1 / D, or 0 for a skipped term
    double* offset  # [term]: the orthogonal terms' values at the query
    double* row  # [term]
    double* fit
    double* doubt  # roughly the square of the factor by which the solve magnifies rounding
    double* leverage


cdef inline Py_ssize_t system_length(Py_ssize_t terms, Py_ssize_t moments) noexcept nogil:
    return moments + terms * (terms + 6) + 3


cdef inline System lay_out(Py_ssize_t terms, Py_ssize_t width, double* memory) noexcept nogil:
    """A system in `width * system_length` doubles, of which the moments come last."""
    cdef System system
    cdef Py_ssize_t step = terms * width
    system.terms, system.product = terms, NULL
    system.fit, system.doubt, system.leverage = memory, memory + width, memory + 2 * width
    system.size = memory + 3 * width
    system.at_query = system.size + step
    system.inverse = system.at_query + step
    system.offset = system.inverse + step
    system.row = system.offset + step
    system.factor = system.row + step
    system.moments = system.factor + (terms + 1) * step
    return system


cdef inline void subtract_product(
    Py_ssize_t count, const double* left, const double* right, double* out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        out[k] -= left[k] * right[k]


cdef inline void factorize(
    const System* system, Py_ssize_t width, Py_ssize_t count, double least_share
) noexcept nogil:
    """Make each term, and then y, orthogonal to the terms before.

    A term with under `least_share` of its size left is skipped.
    """
    cdef Py_ssize_t p = system.terms, a, b, c, k
    cdef const double* moment
    cdef double* row
    cdef double pivot, size, inverse
    cdef bint kept
    for k in range(count):
        system.doubt[k] = 0
    for a in range(p + 1):
        for b in range(min(a + 1, p)):
            row = system.row + b * width
            moment = system.moments + width * (
                system.product[a * p + b] if system.product else a * p + b
            )
            for k in range(count):
                row[k] = moment[k]
            for c in range(b):
                subtract_product(
                    count, system.row + c * width, system.factor + (b * p + c) * width, row
                )
            if b < a:
                for k in range(count):
                    system.factor[(a * p + b) * width + k] = row[k] * system.inverse[b * width + k]
                continue
            for k in range(count):
                pivot, size = row[k], system.size[a * width + k]
                kept = pivot > least_share * size + 1e-290
                inverse = 1 / pivot
                system.inverse[a * width + k] = inverse if kept else 0
                size *= inverse if kept else 1e300
                system.doubt[k] = max(size, system.doubt[k])


cdef inline void orthogonalize(
    const System* system, Py_ssize_t width, Py_ssize_t count, double* values
) noexcept nogil:
    """Turn the terms' values at one point for each lane into those of the orthogonal terms."""
    cdef Py_ssize_t p = system.terms, a, b
    for a in range(1, p):
        for b in range(a):
            subtract_product(
                count, system.factor + (a * p + b) * width, values + b * width, values + a * width
            )


cdef inline void solve(
    const System* system, Py_ssize_t width, Py_ssize_t count, double least_share,
    double max_extrapolation,
) noexcept nogil:
    """Set `fit`, and `doubt` to say whether it can be trusted."""
    cdef Py_ssize_t p = system.terms, a, k
    cdef double* distance = system.row  # squared, from the weighted mean, over the total weight
    cdef double* offset
    cdef const double* inverse
    cdef double limit
    factorize(system, width, count, least_share)
    for a in range(p):
        for k in range(count):
            system.offset[a * width + k] = system.at_query[a * width + k]
    orthogonalize(system, width, count, system.offset)
    for k in range(count):
        system.fit[k] = distance[k] = 0
    for a in range(p):
        offset, inverse = system.offset + a * width, system.inverse + a * width
        if a > 0 and max_extrapolation < INFINITY:
            for k in range(count):
                limit = max_extrapolation * sqrt(system.inverse[k] / inverse[k])
                limit = limit if inverse[k] > 0 else 0
                offset[k] = max(min(offset[k], limit), -limit)
        for k in range(count):
            system.fit[k] += offset[k] * system.factor[(p * p + a) * width + k]
        for k in range(count):
            distance[k] += offset[k] * inverse[k] * offset[k]
    for k in range(count):
        system.doubt[k] *= system.doubt[k] * distance[k] / system.inverse[k]


cdef inline bint is_trusted(double doubt) noexcept nogil:
    """Rounding magnified 30,000 times is still far below 1e-9. NaN is not trusted."""
    return doubt < 1e9


cdef inline void find_influence(
    const System* system, Py_ssize_t width, Py_ssize_t count
) noexcept nogil:
    """After `solve`, set `row` to the polynomial that, times a row's weight, is its share of the
    fit, and `leverage` to that polynomial's value at the query."""
    cdef Py_ssize_t p = system.terms, a, b, k
    cdef double* row
    for k in range(count):
        system.leverage[k] = 0
    for a in range(p - 1, -1, -1):
        row = system.row + a * width
        for k in range(count):
            row[k] = system.offset[a * width + k] * system.inverse[a * width + k]
        for b in range(a + 1, p):
            subtract_product(
                count, system.factor + (b * p + a) * width, system.row + b * width, row
            )
        for k in range(count):
            system.leverage[k] += row[k] * system.at_query[a * width + k]


cdef struct Batch:
    System system
    double* squared_moments  # those of the squared weights, if variances are wanted
    double* position  # [d]: the queries, in the coordinates of the moments


cdef inline Py_ssize_t batch_length(Problem problem) noexcept nogil:
    cdef Py_ssize_t moments = problem.basis.monomials + problem.basis.terms
    # Each set of moments has room to spare, for kernels that write several at a time.
    return BATCH * (system_length(problem.basis.terms, 2 * (moments + 8)) + problem.tree.d)


cdef inline Batch lay_out_batch(Problem problem, double* memory) noexcept nogil:
    cdef Batch batch
    cdef Py_ssize_t step = BATCH * (problem.basis.monomials + problem.basis.terms + 8)
    batch.system = lay_out(problem.basis.terms, BATCH, memory)
    batch.system.product = &problem.basis.product[0]
    batch.squared_moments = batch.system.moments + step
    batch.position = batch.squared_moments + step
    return batch


cdef inline void remove_own_rows(
    Problem problem, const Batch* batch, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Take the left-out rows, which lie at the queries, back out of the moments."""
    cdef Py_ssize_t monomials = problem.basis.monomials, a, k
    cdef double* own = batch.squared_moments  # never wanted together with leaving out
    cdef double* moments = batch.system.moments
    for k in range(count):
        own[k] = problem.weights[problem.left_out[start + k]]
    fill_monomials(problem.basis, monomials, batch.position, BATCH, count, own)
    for a in range(monomials):
        for k in range(count):
            moments[a * BATCH + k] -= own[a * BATCH + k]
    for a in range(problem.basis.terms):
        for k in range(count):
            moments[(monomials + a) * BATCH + k] -= (
                own[a * BATCH + k] * problem.y[problem.left_out[start + k]]
            )


cdef inline void solve_batch(
    Problem problem, const Batch* batch, Py_ssize_t start, Py_ssize_t count
) noexcept nogil:
    """Store the results for `count` queries from `start`, or NaN where they are in doubt."""
    cdef System system = batch.system
    cdef Py_ssize_t p = system.terms, a, b, k
    cdef double* results = problem.results + start
    cdef const double* moment
    for k in range(count):
        system.at_query[k] = 1
    for a in range(p):  # a size of zero would pass for a term that is truly absent
        for k in range(count):
            system.size[a * BATCH + k] += 1e-250
    fill_monomials(problem.basis, p, batch.position, BATCH, count, system.at_query)
    solve(&system, BATCH, count, 1e-6, problem.max_extrapolation)
    for k in range(count):
        results[k] = system.fit[k] + (0 if is_trusted(system.doubt[k]) else NAN)
    if not problem.noise:
        return
    find_influence(&system, BATCH, count)
    for k in range(count):
        results[problem.m + k] = system.leverage[k]
    results += 2 * problem.m
    for k in range(count):
        results[k] = 0
    for a in range(p):
        for b in range(p):
            moment = batch.squared_moments + BATCH * system.product[a * p + b]
            for k in range(count):
                results[k] += system.row[a * BATCH + k] * moment[k] * system.row[b * BATCH + k]
