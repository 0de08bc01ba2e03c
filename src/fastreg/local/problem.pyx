"""What every way of summing the moments is given."""

from itertools import combinations_with_replacement

import numpy as np

from libc.math cimport NAN, log

from fastreg._core.buffers cimport address, values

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


cdef class Problem:
    """A smoother, ordered queries and room for their results, as the kernels read them."""

    def __init__(self, smoother, queries, left_out, noise):
        rows = smoother.rows
        cdef const Py_ssize_t[::1] own_rows
        features, self.m = queries.shape
        self.output = np.empty((1 if noise is None else 3, self.m))
        self.owners = rows, smoother.scale, queries, left_out, noise
        self.tree = Tree(
            len(rows.y), features, len(rows.boxes) // 2, address(rows.points), address(rows.boxes),
            address(smoother.scale),
        )
        self.y, self.queries, self.noise = address(rows.y), address(queries), address(noise)
        if left_out is not None:
            own_rows = left_out
            self.left_out = &own_rows[0]
        self.results = values(self.output)
        self.restart(rows.weights)
        self.basis, self.kernel = smoother.basis, smoother.kernel
        self.max_extrapolation, self.mass = smoother.max_extrapolation, rows.mass
        # Rows with a Gaussian weight under exp(-cutoff) change the moments, all together, by
        # less than the rounding of a sum of size `neglected`.
        self.neglected = rows.least_weight
        self.cutoff = min(37 + 4 * self.basis.degree + log(self.mass / self.neglected), 650.0)

    def use_radii(self, radii):
        self.radii, self.radii_owner = address(radii), radii

    def restart(self, weights):
        """Forget all results, to find them again with these weights."""
        cdef Py_ssize_t i
        self.weights, self.weights_owner = address(weights), weights
        for i in range(self.m):
            self.results[i] = NAN

    def unfinished(self):
        """The number of queries that have no result yet."""
        cdef Py_ssize_t i, count = 0
        for i in range(self.m):
            count += self.results[i] != self.results[i]
        return count
