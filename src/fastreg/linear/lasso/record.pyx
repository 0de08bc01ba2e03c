"""The non-zero coefficients at each point of a path."""

import numpy as np


cdef class PathRecord:
    def __init__(self):
        self.points, self.features = np.empty(128, np.intp), np.empty(128, np.intp)
        self.values = np.empty(128)

    cdef int append(self, WorkingSet members) except -1 nogil:
        cdef Py_ssize_t s
        if self.n_entries + members.size > self.values.shape[0]:
            with gil:
                capacity = 2 * (self.n_entries + members.size)
                self.points = np.resize(self.points, capacity)
                self.features = np.resize(self.features, capacity)
                self.values = np.resize(self.values, capacity)
        for s in range(members.size):
            self.points[self.n_entries] = self.n_points
            self.features[self.n_entries] = members.feature[s]
            self.values[self.n_entries] = members.w[s]
            self.n_entries += members.w[s] != 0
        self.n_points += 1
        return 0

    def table(self, Py_ssize_t n_features):
        """The features that are ever non-zero, ascending, and a row of values for each."""
        cdef Py_ssize_t k, j, count = 0
        is_used = np.zeros(n_features, np.intp)
        cdef Py_ssize_t[::1] row = is_used
        for k in range(self.n_entries):
            row[self.features[k]] = 1
        used = is_used.nonzero()[0]
        for j in range(n_features):
            row[j], count = count, count + row[j]
        result = np.zeros((count, self.n_points))
        cdef double[:, ::1] values = result
        for k in range(self.n_entries):
            values[row[self.features[k]], self.points[k]] = self.values[k]
        return used, result
