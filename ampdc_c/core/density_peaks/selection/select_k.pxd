from ampdc_c.core.density_peaks.mixture.agglomeration cimport MergePath
from ampdc_c.core.density_peaks.mixture.em cimport EmState
from ampdc_c.core.density_peaks.selection.candidates cimport Candidates
from ampdc_c.core.runtime.context cimport ExecutionContext


# The search over mixture families. Each array has an entry for each covariance type.
cdef struct MixtureSearch:
    EmState* ems
    MergePath* paths  # With capacity 0 for a family that was not fitted.
    int max_listed  # Every k up to this is scored; a larger k only where the gain drops.
    bint has_dependence

cdef extern void score_mixture_candidates(
    ExecutionContext* context, const MixtureSearch* search, Candidates* by_size
) noexcept nogil
