from fastreg.optimize.fit cimport Fit
from fastreg.optimize.models cimport Model


cdef int differentiate(Model model, Fit** fits, Py_ssize_t count, Fit** pending) except -1 nogil
