from fastreg.linear.lasso.penalty cimport Penalty

cdef enum:
    MAX_GRAM_SIZE = 4096  # the Gram matrix and its factor then take up to 600 MB


cdef class WorkingSet:
    # Of the whole problem, by feature:
    cdef readonly Py_ssize_t n_features
    cdef double yy
    cdef const double[::1] xy, square, norm
    cdef double[::1] bound  # for a feature outside the set, at least its pull
    cdef Py_ssize_t[::1] slot  # -1 outside the set

    # Of the members, by slot:
    cdef Py_ssize_t size, gram_size
    cdef Py_ssize_t[::1] feature
    cdef double[::1] w, correlation
    cdef double[:, ::1] gram  # filled for the first gram_size slots

    cdef double rss, rounding  # as of the last call of `measure`
    cdef Py_ssize_t work
    cdef double[::1] scores, shuffled

    cdef int spend(self, double work) except -1 nogil
    cdef Py_ssize_t support_size(self) noexcept nogil
    cdef void admit(self, Py_ssize_t j) noexcept nogil
    cdef Py_ssize_t count_violators(self, const Penalty* penalty) noexcept nogil
    cdef double admit_strongest(self, const Penalty* penalty, Py_ssize_t limit) except -1 nogil
    cdef void evict_weak(self, const Penalty* penalty, bint just_bounded) noexcept nogil
    cdef int complete_gram(self) except -1 nogil
    cdef int correlate(self) except -1 nogil
    cdef void measure(self) noexcept nogil

    # What each kind of data provides.
    cdef int load(self, Py_ssize_t first) except -1 nogil
    cdef bint can_evict(self) noexcept nogil
    cdef void move(self, Py_ssize_t source, Py_ssize_t target) noexcept nogil
    cdef int fill_gram(self, Py_ssize_t first) except -1 nogil
    cdef int bound_outsiders(self, const Penalty* penalty) except -1 nogil


cdef inline double near_share() noexcept nogil:
    """Features whose pull is above this share of their penalty are about to enter."""
    return 0.95
