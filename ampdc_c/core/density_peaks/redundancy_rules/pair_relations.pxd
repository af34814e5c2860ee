from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport RedundancySearch


cdef extern void remove_monotone_copies(RedundancySearch* search) noexcept nogil
cdef extern void remove_bins(RedundancySearch* search) noexcept nogil
cdef extern void remove_coarser_categories(RedundancySearch* search) noexcept nogil
cdef extern void mask_repeated_levels(RedundancySearch* search) noexcept nogil
