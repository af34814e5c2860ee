from ampdc_c.core.density_peaks.mixture.em cimport EmState
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef extern int find_window_start(ExecutionContext* context, EmState* em) noexcept nogil
