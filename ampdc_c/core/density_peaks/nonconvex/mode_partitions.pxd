from ampdc_c.core.density_peaks.mixture.search cimport SearchInput
from ampdc_c.core.density_peaks.selection.candidates cimport Candidates
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef extern void find_mode_candidates(
    ExecutionContext* context, const SearchInput* inputs, double* mode_weights, Candidates* by_size
) noexcept nogil
