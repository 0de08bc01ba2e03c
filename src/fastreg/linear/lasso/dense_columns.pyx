"""The working set of a dense design, whose members are copied side by side."""

from libc.string cimport memcpy

from fastreg._core.blas cimport gemm, syrk
from fastreg._core.matrix cimport Matrix, row_major
from fastreg._core.vector cimport simd
from fastreg.linear.design.dense cimport DenseDesign
from fastreg.linear.lasso.columns cimport ColumnWorkingSet, aligned_rows
from fastreg.linear.lasso.penalty cimport Penalty, pull
from fastreg.linear.lasso.sketch cimport Sketch

from fastreg._core.threads import parallel_map, row_blocks

cdef enum:
    FIRST_ELEMENTS = 1 << 20
    LOAD_TASK_ELEMENTS = 1 << 17
    GRAM_TASK_WORK = 1 << 23
    GRAM_TILE = 256
    FEW_ROWS = 3  # up to here, matrix-vector products beat BLAS, which first packs its operands


cdef class DenseWorkingSet(ColumnWorkingSet):
    cdef DenseDesign design
    cdef Sketch sketch
    cdef double[:, ::1] columns

    def __init__(self, DenseDesign design, y, xy, square, yy, Sketch sketch=None):
        ColumnWorkingSet.__init__(self, design, y, xy, square, yy)
        self.design, self.sketch = design, sketch
        capacity = min(self.n_features, FIRST_ELEMENTS // self.n_samples)
        self.columns = aligned_rows(capacity, self.n_samples)

    cdef int load(self, Py_ssize_t first) except -1 nogil:
        if self.size > self.columns.shape[0]:
            with gil:
                self.grow(first)
        if (self.size - first) * self.n_samples > LOAD_TASK_ELEMENTS:
            with gil:
                self._load_in_threads(first)
        elif self.size > first:
            self.load_slots(first, self.size)
        return 0

    cdef int grow(self, Py_ssize_t used) except -1:
        cdef double[:, ::1] old = self.columns
        self.columns = aligned_rows(min(2 * self.size, self.n_features), self.n_samples)
        if used:
            memcpy(&self.columns[0, 0], &old[0, 0], used * old.shape[1] * sizeof(double))
        return 0

    cdef void load_slots(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        self.design.pack_columns(
            &self.feature[start], stop - start, &self.columns[start, 0], self.columns.shape[1]
        )

    def _load_in_threads(self, Py_ssize_t first):
        def task(block):
            cdef Py_ssize_t start = first + block[0], stop = first + block[1]
            with nogil:
                self.load_slots(start, stop)

        width = max(LOAD_TASK_ELEMENTS // self.n_samples, 8)
        parallel_map(task, row_blocks(self.size - first, width), self.design.n_jobs)

    cdef void move(self, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        memcpy(&self.columns[target, 0], &self.columns[source, 0], self.n_samples * sizeof(double))

    cdef int fill_gram(self, Py_ssize_t first) except -1 nogil:
        cdef double work = <double>(self.size - first) * (self.size + first) / 2 * self.n_samples
        if work > GRAM_TASK_WORK:
            with gil:
                self._fill_gram_in_threads(first)
        else:
            self.fill_tile(first, self.size, 0, first)
            self.fill_tile(first, self.size, first, self.size)
        return self.spend(work)

    def _fill_gram_in_threads(self, Py_ssize_t first):
        def task(tile):
            cdef Py_ssize_t top = tile[0], bottom = tile[1], left = tile[2], right = tile[3]
            with nogil:
                self.fill_tile(top, bottom, left, right)

        side = min(<Py_ssize_t>GRAM_TILE, max(self.size // 4, 32))
        new = [(first + start, first + stop) for start, stop in row_blocks(self.size - first, side)]
        old = row_blocks(first, side)
        tiles = [(*rows, *cols) for k, rows in enumerate(new) for cols in old + new[:k]]
        parallel_map(task, tiles + [(*rows, *rows) for rows in new], self.design.n_jobs)

    cdef void fill_tile(
        self, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t left, Py_ssize_t right
    ) noexcept nogil:
        cdef Py_ssize_t s, t, n = self.n_samples, step = self.gram.shape[1]
        cdef Py_ssize_t apart = self.columns.shape[1]
        cdef const double* upper = &self.columns[top, 0]
        cdef Matrix others = row_major(&self.columns[left, 0], right - left, n, apart)
        if left == right:
            return
        if bottom - top <= FEW_ROWS:
            for s in range(top, bottom):
                simd.matvec(&others, &self.columns[s, 0], &self.gram[s, left])
        elif top == left:
            syrk(False, bottom - top, n, 1, upper, apart, 0, &self.gram[top, top], step)
            for s in range(top, bottom):
                for t in range(top, s):
                    self.gram[s, t] = self.gram[t, s]
        else:
            gemm(
                False, True, bottom - top, right - left, n, 1, upper, apart,
                &self.columns[left, 0], apart, 0, &self.gram[top, left], step,
            )

    cdef void reset(self, const double* y, double* state) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_samples):
            state[i] = y[i] * self.row_scale[i] if self.row_scale else y[i]

    cdef double dot(self, Py_ssize_t s, const double* state) noexcept nogil:
        return simd.dot(self.n_samples, &self.columns[s, 0], state)

    cdef void subtract(self, Py_ssize_t s, double amount, double* state) noexcept nogil:
        simd.axpy(self.n_samples, -amount, &self.columns[s, 0], state)

    cdef void read_residual(self, const double* state, double* residual) noexcept nogil:
        memcpy(residual, state, self.n_samples * sizeof(double))

    cdef double sweep_cost(self) noexcept nogil:
        return 2.0 * self.n_samples * self.size

    cdef double gram_cost(self) noexcept nogil:
        # Matrix products run about four times as fast as the vector operations of a sweep.
        return 0.5 * self.n_samples * self.size * self.size / 4

    cdef int tighten(self, Py_ssize_t count, const Penalty* penalty) except -1 nogil:
        cdef Py_ssize_t j
        self.spend(<double>count * self.n_samples)
        if self.sketch is not None and self.sketch.bound_pulls(
            &self.residual[0], self.row_scale, &self.stale[0], count, penalty, &self.bound[0]
        ):
            return 0
        self.design.rmatvec_into(&self.residual[0], &self.bound[0])
        for j in range(self.n_features):
            self.bound[j] = pull(self.bound[j], penalty.positive) if self.square[j] > 0 else 0
        return 0
