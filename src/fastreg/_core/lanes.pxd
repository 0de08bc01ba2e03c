cdef extern from *:
    # Doubles in a vector register at the level being compiled; setup.py defines it.
    enum: LANES "FASTREG_LANES"
