"""The passes over the rows of [X Y 1] from which their summaries are made."""

from libc.math cimport NAN, isfinite
from scipy.linalg.cython_lapack cimport dtpqrt

from fastreg._core.blas cimport syrk
from fastreg._core.buffers cimport aligned, values
from fastreg._core.interrupts cimport account, pause
from fastreg._core.matrix cimport GRAM_ALIGNMENT, Matrix, is_by_row, submatrix
from fastreg._core.symmetric cimport mirror_upper
from fastreg._core.vector cimport simd
from fastreg.linear.design.base cimport Design
from fastreg.linear.design.sparse cimport Compressed, SparseDesign
from fastreg.linear.rows cimport Rows

from numpy import empty, flatnonzero, intp, zeros

cdef enum:
    NARROW_BLOCK = 3072  # doubles: the block stays in the first-level cache
    BLAS_ROWS = 512
    QR_ROWS = 256
    SAMPLE_ROWS = 32

# Sums about a point this many variances from the mean lose two digits when they are centred.
cdef double FAR_FROM_MEAN = 100


def provisional_mean(Design design, Y):
    """The mean of a few spread-out rows of [X Y]; exact for a constant column.

    A sparse column that shows a zero gets zero instead, which keeps it sparse.
    """
    cdef Rows rows = Rows(design, Y, None)
    cdef Py_ssize_t i, j, count = 0, width = rows.width - 1
    cdef Py_ssize_t gap = max(rows.n_samples // SAMPLE_ROWS + 1, min(rows.n_samples // 8, 16))
    cdef Py_ssize_t sparse_width = rows.n_features if isinstance(design, SparseDesign) else 0
    result, scratch = zeros(width), empty(2 * rows.width)
    cdef double* mean = values(result)
    cdef double* first = values(scratch)
    cdef double* row = first + rows.width
    rows.pack(0, 1, first, rows.width, 1)
    i = 0
    while i < rows.n_samples:
        rows.pack(i, i + 1, row, rows.width, 1)
        for j in range(width):
            mean[j] += row[j] - first[j]
        for j in range(sparse_width):
            if row[j] == 0:
                first[j] = NAN
        count += 1
        i += gap
    for j in range(width):
        mean[j] = first[j] + mean[j] / count if isfinite(first[j]) else 0
    return result


cpdef bint uses_blas(Py_ssize_t width) noexcept:
    """Whether `cross_products` leaves rows of this width to BLAS, and so to its threads."""
    return width > simd.widest_gram


def cross_products(Rows rows, Py_ssize_t start, Py_ssize_t stop):
    """A square whose upper triangle begins with that of B'B, where B is rows start:stop."""
    cdef Py_ssize_t width = rows.width
    cdef Py_ssize_t padded = (width + GRAM_ALIGNMENT - 1) // GRAM_ALIGNMENT * GRAM_ALIGNMENT
    if padded % 32 == 0:  # the rows of a block would share a few cache sets
        padded += GRAM_ALIGNMENT
    cdef bint use_blas = uses_blas(width)
    cdef Py_ssize_t count, height = min(
        stop - start, <Py_ssize_t>BLAS_ROWS if use_blas else max(NARROW_BLOCK // padded, 128)
    )
    # BLAS takes either order, which spares a transposition.
    cdef bint by_column = use_blas and rows.dense and not is_by_row(&rows.features)
    cdef Py_ssize_t row_step = 1 if by_column else padded, col_step = height if by_column else 1
    result, buffer = zeros((padded, padded)), zeros(height * padded + GRAM_ALIGNMENT)
    cdef double* gram = values(result)
    cdef double* block = aligned(buffer)
    with nogil:
        while start < stop:
            count = min(height, stop - start)
            rows.pack(start, start + count, block, row_step, col_step)
            if use_blas:
                syrk(
                    not by_column, width, count, 1, block, max(row_step, col_step), 1, gram, padded
                )
                pause()
            else:
                simd.add_gram(count, width, padded, block, gram)
            start += count
    return result


def sparse_cross_products(Rows rows, Py_ssize_t start, Py_ssize_t stop):
    """`cross_products` from the stored values of a sparse X, at a cost of their pairs."""
    cdef SparseDesign design = <SparseDesign?>rows.design
    cdef const Compressed* lines = &design.rows
    cdef Py_ssize_t p = rows.n_features, width = rows.width
    # A row is listed as: the shifted columns, which have no zeros left; Y; 1; the other values.
    shifted = flatnonzero(design.implicit_center)
    cdef Py_ssize_t n_shifted = len(shifted), n_always = n_shifted + width - p
    listed = empty(width, intp)
    listed[:n_always] = [*shifted, *range(p, width)]
    result = zeros((width, width))
    cdef Py_ssize_t[::1] columns = listed
    cdef double[:, ::1] gram = result
    cdef double[::1] entries = empty(width), scattered = zeros(p)
    cdef Py_ssize_t i, j, a, b, count, work = 0
    cdef double scale, factor
    cdef double* line
    cdef Matrix targets
    with nogil:
        for i in range(start, stop):
            count = n_always
            for a in range(lines.starts[i], lines.starts[i + 1]):
                j = lines.positions[a]
                if design.shift[j] != 0:
                    scattered[j] = lines.values[a]
                else:
                    columns[count], entries[count] = j, lines.values[a]
                    count += 1
            for a in range(n_shifted):
                entries[a] = scattered[columns[a]] - design.shift[columns[a]]
                scattered[columns[a]] = 0
            targets = submatrix(&rows.targets, i, 1, 0, rows.targets.cols)
            simd.pack(&targets, NULL, &entries[n_shifted], width, 1)
            entries[n_always - 1] = 1
            scale = rows.row_scale[i] * rows.row_scale[i] if rows.row_scale else 1
            for a in range(count):
                line, factor = &gram[columns[a], 0], entries[a] * scale
                for b in range(a, count):
                    line[columns[b]] += factor * entries[b]
            account(&work, count * count)
        for a in range(width):
            for b in range(a):
                gram[b, a] += gram[a, b]
    return result


def centre(sums, origin):
    """(weight, offset, products, better origin) from the cross-products about `origin`.

    The better origin is None unless this one cost digits. All is None if a sum is not finite.
    """
    cdef Py_ssize_t i, j, width = len(origin), step = len(sums)
    cdef double* gram = values(sums)
    cdef double* column = gram + width * step  # the last row mirrors the column of sums
    cdef double weight = gram[width * step + width], trace = weight
    for i in range(width):
        trace += gram[i * step + i]
    if not isfinite(trace):
        return None
    offset_array, product_array, better = empty(width), empty((width, width)), None
    cdef double* offset = values(offset_array)
    cdef double* products = values(product_array)
    for i in range(width):
        column[i] = gram[i * step + width]
        offset[i] = column[i] / weight if weight else 0
    for i in range(width):
        for j in range(i, width):
            products[i * width + j] = gram[i * step + j] - offset[i] * column[j]
        if offset[i] * column[i] > FAR_FROM_MEAN * products[i * width + i]:
            if better is None:
                better = origin.copy()
            better[i] += offset[i]
    mirror_upper(products, width, width)
    return weight, offset_array, product_array, better


def triangular_factor(Rows rows, Py_ssize_t start, Py_ssize_t stop):
    """R of the QR factorisation of rows start:stop, with the constant column moved first."""
    cdef int width = rows.width, height = min(stop - start, <Py_ssize_t>QR_ROWS)
    cdef int panel = min(width, 8 if width <= 120 else 32), full = 0, count, info
    result = zeros((width, width), order="F")
    cdef double[::1, :] factor = result
    cdef double[:, ::1] block = empty((width + 1, height)), work = empty((2, panel * width))
    cdef Py_ssize_t i
    while start < stop:
        count = min(<Py_ssize_t>height, stop - start)
        with nogil:
            rows.pack(start, start + count, &block[1, 0], 1, height)
            for i in range(count):
                block[0, i] = block[width, i]
            dtpqrt(
                &count, &width, &full, &panel, &factor[0, 0], &width, &block[0, 0], &height,
                &work[0, 0], &panel, &work[1, 0], &info,
            )
            pause()
        start += count
    return result
