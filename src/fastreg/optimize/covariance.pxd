from fastreg.optimize.damping cimport Workspace
from fastreg.optimize.fit cimport Fit


cdef int write_covariance(Fit* fit, Workspace* work, bint absolute, double* out) except -1 nogil
