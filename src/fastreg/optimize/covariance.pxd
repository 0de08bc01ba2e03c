from fastreg.optimize.damping cimport Workspace
from fastreg.optimize.fit cimport Fit


cdef void write_covariance(Fit* fit, Workspace* work, bint absolute, double* out) noexcept nogil
