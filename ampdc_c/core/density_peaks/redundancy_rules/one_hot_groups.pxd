from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport RedundancySearch


cdef extern void merge_one_hot_groups(RedundancySearch* search, const Table* sample) noexcept nogil
