from libc.stdint cimport int32_t
from libc.string cimport memcpy


cdef inline float get_max_float(float a, float b) noexcept nogil:
    return a if a > b else b


cdef inline float approximate_log(float value) noexcept nogil:
    """Return log(value) to within 1e-7 for value > 0, in a form that compilers vectorize."""
    cdef int32_t bits, exponent
    memcpy(&bits, &value, sizeof(float))
    exponent = (bits - 0x3F3504F3) >> 23  # Leaves a mantissa between 1/sqrt(2) and sqrt(2).
    bits -= exponent * (1 << 23)
    memcpy(&value, &bits, sizeof(float))
    cdef float t = (value - <float>1) / (value + <float>1), square = t * t
    cdef float series = <float>0.666668 + square * (<float>0.399748 + square * <float>0.299256)
    return exponent * <float>0.693147181 + t * (<float>2 + square * series)
