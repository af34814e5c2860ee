"""Score the partitions on each family's merge path."""

from libc.math cimport INFINITY, NAN, log
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from ampdc_c.core.density_peaks.mixture.agglomeration cimport get_path_labels, unpack_labels
from ampdc_c.core.density_peaks.mixture.component cimport (
    DIAGONAL,
    FULL,
    MixtureState,
    compute_bic_penalty,
)
from ampdc_c.core.density_peaks.mixture.em cimport (
    accumulate_statistics,
    estimate_e_step_work,
    init_serial_em,
)
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles
from ampdc_c.core.density_peaks.parameters cimport (
    BALANCE_WEIGHT,
    COVARIANCE_PENALTY,
    GAIN_WEIGHT,
    MAX_RARE_SIZE_RATIO,
    MAX_SEEDS,
    MAX_SEPARATED_OVERLAP,
    MIN_SEPARATED_GAIN,
    NEXT_GAIN_OFFSET,
    NEXT_GAIN_WEIGHT,
    OVERLAP_WEIGHT,
    SEPARATION_WEIGHT,
    SIGNIFICANT_Z,
)
from ampdc_c.core.density_peaks.selection.candidates cimport (
    Proposal,
    compute_log_balance,
    convert_odds_to_score,
    propose_candidate,
)
from ampdc_c.core.density_peaks.selection.separation cimport (
    Separation,
    are_clusters_separated,
    compute_min_separation,
)
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.parallel cimport run_allocating_tasks


# Log-likelihood per added component, in BIC penalties.
cdef struct Gains:
    double last  # The least that the components up to k add.
    double next  # The most that further components add.
    double mean  # The mean of the components up to k.

cdef struct EvaluationArgs:
    const MixtureSearch* search
    Proposal* proposals


cdef Gains compute_gains(
    const MergePath* path, int k, double penalty, int min_finer
) noexcept nogil:
    """With under `min_finer` finer partitions on the path, assume that the gains continue."""
    cdef Gains gains = Gains(INFINITY, 0, 0)
    cdef double slope
    cdef int n_finer = 0, other
    for other in range(1, path.capacity + 1):
        if other != k and path.log_likelihoods[other] > -INFINITY:
            slope = (path.log_likelihoods[k] - path.log_likelihoods[other]) / (k - other) / penalty
            if other == 1:
                gains.mean = slope
            if other < k:
                gains.last = min(gains.last, slope)
            else:
                gains.next, n_finer = max(gains.next, slope), n_finer + 1
    gains.last = max(0.01, gains.last)
    if n_finer < min_finer and k < path.n_rows:
        gains.next = max(gains.next, gains.last)
    return gains


cdef double compute_min_fraction(const EmState* em) noexcept nogil:
    cdef const SampleTiles* tiles = &em.state.tiles
    cdef double weights[MAX_SEEDS]
    cdef double smallest = tiles.effective_size
    cdef int64_t row, k
    memset(weights, 0, sizeof(weights))
    for row in range(tiles.n_rows):
        if em.labels[row] >= 0:
            weights[em.labels[row]] += tiles.weights[row]
    for k in range(em.state.mixture.n_components):
        smallest = min(smallest, weights[k])
    return smallest / tiles.effective_size


cdef inline double compute_ramp(double value, double zero, double one) noexcept nogil:
    """Interpolate linearly from 0 at `zero` to 1 at `one`, and clip."""
    return max(0.0, min(1.0, (value - zero) / (one - zero)))


cdef double compute_mixture_log_odds(
    const Proposal* proposal, Gains gains, double dip_z_score
) noexcept nogil:
    """Favor an elbow in the likelihood, valleys between many clusters, and even sizes.

    The separation and elbow tests enter as ramps, so that one row cannot flip the choice.
    """
    cdef double separation = (
        compute_ramp(proposal.overlap, MAX_SEPARATED_OVERLAP + 0.1, MAX_SEPARATED_OVERLAP)
        * compute_ramp(dip_z_score, 1, 1.8)
        * compute_ramp(gains.last, 0.25, 0.75)
    )
    cdef double elbow = compute_ramp(gains.last / max(0.5, gains.next), 1.5, 2.5)
    cdef double log_odds = (
        GAIN_WEIGHT * log(gains.last)
        - NEXT_GAIN_WEIGHT * log(gains.next + NEXT_GAIN_OFFSET)
        + SEPARATION_WEIGHT * separation * log(proposal.n_clusters)
        + OVERLAP_WEIGHT * (0.5 - proposal.overlap) * log(proposal.n_clusters)
    )
    # A small cluster is no defect of a separated partition that also minimizes BIC.
    if not (proposal.is_separated and gains.next < 1 and gains.last > max(1.0, 2 * gains.next)):
        log_odds += BALANCE_WEIGHT * compute_log_balance(proposal)
    elif dip_z_score > SIGNIFICANT_Z and (
        proposal.n_clusters * proposal.min_fraction < MAX_RARE_SIZE_RATIO
    ):  # Nor is the small gain of a rare cluster behind a significant valley.
        log_odds += GAIN_WEIGHT * log(max(1.0, gains.mean / gains.last))
    # Without a valley or an elbow, a covariance model mostly fits the skew of the columns.
    if proposal.kind != DIAGONAL:
        log_odds -= COVARIANCE_PENALTY * (1 - max(separation, elbow))
    return log_odds


cdef void evaluate_partition(
    ExecutionContext* context, void* task_args, int64_t index
) noexcept nogil:
    """Complete a proposal whose family and k are set."""
    cdef const MixtureSearch* search = (<EvaluationArgs*>task_args).search
    cdef Proposal* proposal = (<EvaluationArgs*>task_args).proposals + index
    cdef int family = proposal.kind, k = proposal.n_clusters
    cdef const MixtureState* state = &search.ems[family].state
    cdef const MergePath* path = &search.paths[family]
    cdef EmState em
    if k == 1:
        return
    # A covariance path may start below the true k, where its first fit is a poor local optimum.
    cdef Gains gains = compute_gains(path, k, compute_bic_penalty(state), 1 + (family != DIAGONAL))
    if k > search.max_listed and gains.last <= 1.2 * gains.next:
        proposal.score = NAN
        return
    init_serial_em(context, state, k, &em)
    if context.status:
        return
    unpack_labels(get_path_labels(path, k), path.n_rows, em.labels)
    accumulate_statistics(context, &em, k)
    cdef Separation separation = compute_min_separation(context, &em)
    proposal.min_fraction = compute_min_fraction(&em)
    proposal.overlap = min(1.0, separation.overlap)
    proposal.is_separated = are_clusters_separated(separation) and gains.last > MIN_SEPARATED_GAIN
    # On independent columns, a covariance model's search over projections inflates the z-score.
    cdef double min_z_score = SIGNIFICANT_Z + (family != DIAGONAL)
    cdef bint is_significant = proposal.is_separated and separation.dip_z_score > min_z_score
    cdef double log_odds = compute_mixture_log_odds(proposal, gains, separation.dip_z_score)
    proposal.score = convert_odds_to_score(log_odds, search.has_dependence or is_significant)
    if proposal.min_fraction == 0:
        proposal.score = NAN


cdef void score_mixture_candidates(
    ExecutionContext* context, const MixtureSearch* search, Candidates* by_size
) noexcept nogil:
    cdef Proposal* proposals = <Proposal*>scratch_calloc(
        context, (FULL + 1) * MAX_SEEDS, sizeof(Proposal)
    )
    cdef EvaluationArgs args = EvaluationArgs(search, proposals)
    cdef const MergePath* path
    cdef uint8_t* labels
    cdef int count = 0, family, k, i
    for family in range(0 if context.status else FULL + 1):
        for k in range(1, search.paths[family].capacity + 1):
            if search.paths[family].log_likelihoods[k] > -INFINITY:
                proposals[count] = Proposal(k, family, 0, 0, 1, False)
                count += 1
    cdef double work = 2 * estimate_e_step_work(&search.ems[DIAGONAL].state, search.max_listed)
    run_allocating_tasks(context, "scoring", evaluate_partition, &args, count, work)
    for i in range(0 if context.status else count):
        labels, path = propose_candidate(by_size, proposals[i]), &search.paths[proposals[i].kind]
        if labels != NULL:
            memcpy(labels, get_path_labels(path, proposals[i].n_clusters), path.n_rows)
