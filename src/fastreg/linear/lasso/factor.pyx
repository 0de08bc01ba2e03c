"""The Cholesky factor of the support's Gram matrix, updated as features come and go.

R is upper triangular and row-major, which LAPACK sees as lower triangular.
"""

from fastreg._core.symmetric cimport delete_column, divide, extend_cholesky

import numpy as np

from fastreg.linear.lasso.working_set import grown_square


cdef class Factor:
    def __init__(self, WorkingSet members):
        self.members = members
        self.feature = np.empty(members.n_features, np.intp)
        self.holds = np.zeros(members.n_features, np.uint8)
        self.R = np.empty((0, 0))

    cdef bint extend(
        self, Py_ssize_t count, double ridge, const double* ridge_factor, double damping
    ) except -1 nogil:
        """Take in the `count` features that the caller has written after the present ones.

        The diagonal entry of feature j is raised by the share `damping`, and by
        ridge * ridge_factor[j]. Returns False if the matrix is not positive definite.
        """
        cdef Py_ssize_t a, b, j, stop = self.size + count
        cdef const double* gram_row
        if stop > self.R.shape[0]:
            with gil:
                self.R = grown_square(self.R, self.size, stop, self.members.n_features)
        for b in range(self.size, stop):
            j = self.feature[b]
            gram_row = &self.members.gram[self.members.slot[j], 0]
            for a in range(b + 1):
                self.R[a, b] = gram_row[self.members.slot[self.feature[a]]]
            self.R[b, b] += damping * self.R[b, b] + ridge * ridge_factor[j]
        if count and not extend_cholesky(&self.R[0, 0], self.R.shape[1], self.size, stop):
            return False
        for b in range(self.size, stop):
            self.holds[self.feature[b]] = True
        self.size = stop
        self.members.spend(0.5 * count * stop * stop)
        return True

    cdef int remove(self, Py_ssize_t position, double* half_solved) except -1 nogil:
        """Delete a column and restore the triangle by rotations.

        `half_solved`, if not NULL, is a result of `solve_lower` and is kept one.
        """
        cdef Py_ssize_t a, last = self.size - 1
        self.holds[self.feature[position]] = False
        delete_column(&self.R[0, 0], self.R.shape[1], self.size, position, half_solved, 1)
        for a in range(position, last):
            self.feature[a] = self.feature[a + 1]
        self.size = last
        return self.members.spend(2.0 * last * last)

    cdef void truncate(self, Py_ssize_t size) noexcept nogil:
        """Keep only the first `size` features."""
        cdef Py_ssize_t a
        for a in range(size, self.size):
            self.holds[self.feature[a]] = False
        self.size = size

    cdef void solve_lower(self, double* b) noexcept nogil:
        """b = inverse(R') b"""
        if self.size:
            divide(&self.R[0, 0], self.R.shape[1], self.size, True, b, 1)

    cdef void solve_upper(self, double* b) noexcept nogil:
        """b = inverse(R) b"""
        if self.size:
            divide(&self.R[0, 0], self.R.shape[1], self.size, False, b, 1)
