from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport RedundancySearch


cdef extern void remove_linear_combinations(RedundancySearch* search) noexcept nogil
