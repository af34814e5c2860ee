from ampdc_c.core.density_peaks.redundancy cimport RedundancyKind
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport (
    ColumnView,
    RedundancySearch,
)


cdef extern int find_best_source(
    const RedundancySearch* search,
    int column,
    const ColumnView* target,
    RedundancyKind kind,
    int start,
) noexcept nogil
