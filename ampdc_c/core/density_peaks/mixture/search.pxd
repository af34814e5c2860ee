from libc.stdint cimport int32_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles
from ampdc_c.core.density_peaks.preprocessing cimport ColumnDiscretization
from ampdc_c.core.density_peaks.screening cimport Screening
from ampdc_c.core.density_peaks.selection.candidates cimport Candidates
from ampdc_c.core.runtime.context cimport ExecutionContext


# What the search needs from the earlier stages.
cdef struct SearchInput:
    const SampleTiles* tiles
    const Table* sample  # With effective weights.
    const DecisionGraph* graph
    const int32_t* seeds
    const ColumnDiscretization* discretization
    Screening screening
    double n_table_rows
    int max_listed
    int disabled_rules

cdef extern void find_mixture_candidates(
    ExecutionContext* context,
    const SearchInput* inputs,
    uint8_t* covariance_columns,
    Candidates* by_size,
) noexcept nogil
