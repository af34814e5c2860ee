from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef enum:
    MODES = 3  # A candidate's kind is a covariance type, or this for a non-convex partition.

# The best partition of the sample for each k, in ascending order of k.
cdef struct Candidates:
    int count
    int64_t n_rows
    int32_t* sizes  # k.
    int32_t* kinds
    double* scores  # See `convert_odds_to_score`. NaN for a partition that serves only as a start.
    double* overlaps
    double* min_fractions  # The smallest cluster's fraction of the weight.
    uint8_t* is_separated
    uint8_t* labels  # (count, n_rows)

cdef struct Proposal:
    int n_clusters
    int kind
    double score
    double overlap
    double min_fraction
    bint is_separated

cdef extern void allocate_candidates(
    ExecutionContext* context, Arena* arena, int64_t n_rows, int count, Candidates* candidates
) noexcept nogil
cdef extern double convert_odds_to_score(double log_odds, bint is_supported) noexcept nogil
cdef extern uint8_t* propose_candidate(Candidates* by_size, Proposal proposal) noexcept nogil
cdef extern void pack_candidates(
    ExecutionContext* context, Arena* arena, const Candidates* by_size, Candidates* out
) noexcept nogil
cdef extern int select_n_clusters(
    const Candidates* candidates, int64_t low, int64_t high
) noexcept nogil


cdef inline double compute_log_balance(const Proposal* proposal) noexcept nogil:
    """Return about 0 for clusters of equal size, and down to -4 with a tiny one."""
    return log(proposal.n_clusters * proposal.min_fraction + 0.02)
