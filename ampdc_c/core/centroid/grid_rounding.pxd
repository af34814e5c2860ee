# A sum of multiples of a power of two is exact, and so independent of the order of its terms.
from libc.math cimport frexp, ldexp


cdef inline double make_rounder(double max_sum) noexcept nogil:
    """Return the constant for round_to_grid that makes sums of magnitude <= `max_sum` exact."""
    cdef int exponent
    frexp(max_sum, &exponent)
    return ldexp(3.0, exponent) if max_sum > 0 else 0


cdef inline double round_to_grid(double value, double rounder) noexcept nogil:
    """Round to a multiple of at most 2^-50 * max_sum. A `rounder` of 0 leaves `value` unchanged."""
    return value + rounder - rounder
