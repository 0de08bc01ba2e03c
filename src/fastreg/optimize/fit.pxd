# The state of one Levenberg-Marquardt fit. Several fits advance together, so that a vectorised
# model can serve them in one call; an ordinary fit is a batch of one.

from fastreg.optimize.differences cimport Stencil
from fastreg.optimize.triangle cimport Triangle


cdef enum Phase:
    DIFFERENTIATE  # needs the Jacobian at x
    STEP  # needs a trial step
    CORRECT  # is trying the second-order correction of that step
    RETREAT  # is going back from a step that made a parameter useless
    FINISH  # is taking its last step
    DONE


cdef struct Request:
    # The model is to write (weight f(point) - base) * factor to `out`. base may be NULL.
    double* point
    double* out
    const double* base
    double factor


cdef struct Column:
    # The search for a difference step that suits one parameter.
    Stencil stencil
    double step, low, high
    double gap  # the second difference at the step before, if this one is shorter
    bint central
    int trend  # the times that the step was lengthened, or minus those it was shortened


cdef struct Fit:
    Py_ssize_t index, m, n
    Py_ssize_t points  # the values that have weight
    Phase phase
    int status
    Py_ssize_t evaluations, trials, jacobians, retreats
    Request request

    # n values each
    double* x
    const double* lower  # both NULL without bounds
    const double* upper
    # m values each. The residuals are values - target.
    double* values
    double* trial_values
    const double* target  # NULL for zeros
    double* jacobian  # n columns, followed by the residuals where they were taken
    double misfit  # the length of the residuals, or the root of their robust loss

    # Differences
    Column column
    bint central
    double precision  # the relative error of the model's values
    double height  # the size of the model
    double level  # the size of its largest term, which sets its rounding
    double* slopes  # the length of each column of the Jacobian
    double* noise  # and its relative error
    double* straight  # how far each parameter was seen to act linearly; 0 if unknown

    # Steps
    Triangle factor  # of the Jacobian
    Triangle reduced  # of the free parameters, with any damping
    double* origin  # where the Jacobian was taken
    double* step
    double* linear  # Q'J step, before any correction
    double* geometric  # nonzero for a parameter that moves by factors
    double* scales  # the trust region is |scales * step| <= radius
    double* near_bound  # +1 or -1 if the last step stopped just short of that bound
    double origin_misfit, radius, damping, step_length, predicted
    double remaining  # |Q'r| before the last step if that was undamped, or else 0
    double distance  # the Gauss-Newton step in units of the default tolerance
    double correction  # the length of the latest one
    double surprise  # how far the last step's gain was from the predicted one, relatively
    bint bent  # the step met a bound
