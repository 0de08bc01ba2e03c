"""What every way of summing the moments is given."""

from itertools import combinations_with_replacement

import numpy as np

from libc.math cimport NAN, log

# Beyond this, tables of moments outgrow the cache and each query is summed on its own.
MAX_SHARED_TERMS = 128


cdef class Basis:
    """The monomials of the local polynomial and of its products, in order of degree.

    The first `terms` span the polynomial. Monomial a is monomial parent[a] times the coordinate
    variable[a]; powers[a] holds its degree and its power of the first coordinate. A query's
    moments are the weighted sums of all monomials, then of y times each term.
    product[a * terms + b] is the moment of term a times term b, with y as term number `terms`.
    """

    def __init__(self, features, degree):
        def up_to(highest):
            return [
                monomial for order in range(highest + 1)
                for monomial in combinations_with_replacement(range(features), order)
            ]

        terms = up_to(degree)
        shared = len(terms) <= MAX_SHARED_TERMS
        monomials = up_to(2 * degree) if shared else terms
        number = {monomial: a for a, monomial in enumerate(monomials)}
        self.degree, self.terms, self.monomials = degree, len(terms), len(monomials)
        self.parent = np.array([number[m[:len(m) - 1]] for m in monomials], np.intp)
        self.variable = np.array([max(m, default=0) for m in monomials], np.intp)
        self.powers = np.array([(len(m), m.count(0)) for m in monomials], np.intp)
        if shared:
            products = [number[tuple(sorted(a + b))] for a in terms for b in terms]
            products.extend(range(self.monomials, self.monomials + self.terms))
            self.product = np.array(products, np.intp)


cdef const double* address(const double[::1] values):
    return NULL if values is None else &values[0]


cdef class Problem:
    """A smoother, ordered queries and room for their results, as the kernels read them."""

    def __init__(self, smoother, queries, left_out, noise):
        rows = smoother.rows
        cdef const double[:, ::1] points = rows.points, positions = queries
        cdef const double[:, :, ::1] boxes = rows.boxes
        cdef const Py_ssize_t[::1] own_rows = left_out
        self.m = positions.shape[1]
        results = np.empty((1 if noise is None else 3, self.m))
        cdef double[:, ::1] out = results
        self.owners = results, rows, smoother.scale, queries, left_out, noise
        self.tree = Tree(
            points.shape[1], points.shape[0], boxes.shape[0] // 2, &points[0, 0], &boxes[0, 0, 0],
            address(smoother.scale),
        )
        self.y, self.weights = address(rows.y), address(rows.weights)
        self.queries, self.noise = &positions[0, 0], address(noise)
        self.left_out = NULL if left_out is None else &own_rows[0]
        self.results = &out[0, 0]
        cdef Py_ssize_t i
        for i in range(self.m):
            self.results[i] = NAN
        self.basis, self.kernel = smoother.basis, smoother.kernel
        self.max_extrapolation, self.mass = smoother.max_extrapolation, rows.mass
        # Rows with a Gaussian weight under exp(-cutoff) change the moments, all together, by
        # less than the rounding of a sum of size `neglected`.
        self.neglected = rows.least_weight
        self.cutoff = min(37 + 4 * self.basis.degree + log(self.mass / self.neglected), 650.0)

    def use_radii(self, radii):
        self.radii, self.radii_owner = address(radii), radii

    @property
    def output(self):
        return self.owners[0]

    def unfinished(self):
        """The number of queries that have no result yet."""
        cdef Py_ssize_t i, count = 0
        for i in range(self.m):
            count += self.results[i] != self.results[i]
        return count
