"""Keep the best partition for each k, and choose k by the highest score."""

from libc.math cimport INFINITY, exp
from libc.string cimport memcpy

from ampdc_c.core.runtime.arena cimport arena_calloc


cdef void allocate_candidates(
    ExecutionContext* context, Arena* arena, int64_t n_rows, int count, Candidates* candidates
) noexcept nogil:
    candidates[0] = Candidates(
        count,
        n_rows,
        <int32_t*>arena_calloc(context, arena, count, sizeof(int32_t)),
        <int32_t*>arena_calloc(context, arena, count, sizeof(int32_t)),
        <double*>arena_calloc(context, arena, count, sizeof(double)),
        <double*>arena_calloc(context, arena, count, sizeof(double)),
        <double*>arena_calloc(context, arena, count, sizeof(double)),
        <uint8_t*>arena_calloc(context, arena, count, sizeof(uint8_t)),
        <uint8_t*>arena_calloc(context, arena, count * n_rows, sizeof(uint8_t)),
    )


cdef double convert_odds_to_score(double log_odds, bint is_supported) noexcept nogil:
    """Map to (0, 1) if a significance test supports the partition, and otherwise to (-1, 0).

    One cluster scores 0, so it is chosen exactly when no partition is supported.
    """
    return 1 / (1 + exp(-max(-100.0, min(100.0, log_odds)) / 4)) - (not is_supported)


cdef uint8_t* store_candidate(Candidates* candidates, int index, Proposal proposal) noexcept nogil:
    candidates.sizes[index], candidates.kinds[index] = proposal.n_clusters, proposal.kind
    candidates.scores[index], candidates.overlaps[index] = proposal.score, proposal.overlap
    candidates.min_fractions[index] = proposal.min_fraction
    candidates.is_separated[index] = proposal.is_separated
    return candidates.labels + index * candidates.n_rows


cdef uint8_t* propose_candidate(Candidates* by_size, Proposal proposal) noexcept nogil:
    """Store the proposal at index k if it beats that entry; return its label buffer, or NULL."""
    cdef int k = proposal.n_clusters
    cdef double score = by_size.scores[k]
    if by_size.sizes[k] and not proposal.score > (score if score == score else -INFINITY):
        return NULL
    return store_candidate(by_size, k, proposal)


cdef void pack_candidates(
    ExecutionContext* context, Arena* arena, const Candidates* by_size, Candidates* out
) noexcept nogil:
    """Copy the filled entries of `by_size` into `arena`."""
    cdef int count = 0, k
    cdef Proposal proposal
    for k in range(0 if context.status else by_size.count):
        count += by_size.sizes[k] > 0
    allocate_candidates(context, arena, by_size.n_rows, count, out)
    for k in reversed(range(0 if context.status else by_size.count)):
        if by_size.sizes[k]:
            count -= 1
            proposal = Proposal(
                k,
                by_size.kinds[k],
                by_size.scores[k],
                by_size.overlaps[k],
                by_size.min_fractions[k],
                by_size.is_separated[k],
            )
            memcpy(
                store_candidate(out, count, proposal), by_size.labels + k * out.n_rows, out.n_rows
            )


cdef int select_n_clusters(const Candidates* candidates, int64_t low, int64_t high) noexcept nogil:
    """Return the best-scored k from `low` to `high`, or `low` if none has a score."""
    cdef double best = -INFINITY
    cdef int n_clusters = low, i
    for i in range(candidates.count):
        if low <= candidates.sizes[i] <= high and candidates.scores[i] > best:
            best, n_clusters = candidates.scores[i], candidates.sizes[i]
    return n_clusters
