"""Fit a merge path for each mixture family, each starting from the one before."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from ampdc_c.core.decision_graph.assign cimport propagate_labels
from ampdc_c.core.density_peaks.mixture.agglomeration cimport (
    MergePath,
    allocate_merge_path,
    extend_merge_path,
    get_path_labels,
    unpack_labels,
)
from ampdc_c.core.density_peaks.mixture.component cimport DIAGONAL, FULL, TIED
from ampdc_c.core.density_peaks.mixture.em cimport EmState, init_covariance_em, init_diagonal_em
from ampdc_c.core.density_peaks.mixture.whitening cimport Whitening, fit_whitening
from ampdc_c.core.density_peaks.mixture.window_start cimport find_window_start
from ampdc_c.core.density_peaks.parameters cimport (
    MAX_BINS,
    MAX_FULL_COLUMNS,
    MAX_FULL_COMPONENTS,
    MAX_TIED_COLUMNS,
    MAX_TIED_COMPONENTS,
    ROWS_PER_PARAMETER,
    RULE_COVARIATES,
    RULE_FULL,
    RULE_TIED,
    RULE_WINDOW_START,
    SIGNIFICANT_Z,
)
from ampdc_c.core.density_peaks.peak_seeds cimport count_seeds
from ampdc_c.core.density_peaks.screening cimport convert_chi2_to_z, test_independence
from ampdc_c.core.density_peaks.selection.select_k cimport MixtureSearch, score_mixture_candidates
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef int load_path_start(const MergePath* path, int max_components, EmState* em) noexcept nogil:
    """Copy the path's finest partition with up to `max_components` to `em.labels`; return its k."""
    cdef int k = min(max_components, path.capacity)
    while k > 1 and path.log_likelihoods[k] == -INFINITY:
        k -= 1
    unpack_labels(get_path_labels(path, k), path.n_rows, em.labels)
    return k


cdef void select_covariance_columns(
    ExecutionContext* context,
    const SearchInput* inputs,
    const MergePath* path,
    uint8_t* is_selected,
) noexcept nogil:
    """Mark the numeric columns of the covariance models, and the categorical covariates.

    A covariate depends on other columns but not on the first split, so it shifts every cluster
    alike, as sex shifts the size of every species.
    """
    cdef const Table* sample = inputs.sample
    cdef const double* weights = inputs.tiles.preprocessor.weights
    cdef const double* z_scores = inputs.screening.z_scores
    cdef int32_t* order = <int32_t*>scratch_calloc(context, sample.n_numeric, sizeof(int32_t))
    cdef uint8_t* halves = <uint8_t*>scratch_calloc(context, sample.n_rows, sizeof(uint8_t))
    cdef int count = 0, n_covariates = 0, column
    cdef int64_t row
    cdef const uint8_t* bins
    cdef double z
    for column in range(0 if context.status else sample.n_numeric):
        order[count] = column
        count += weights[column] > 0.5
    argsort_descending(context, z_scores, order, count)
    if context.status or path.capacity < 2 or path.log_likelihoods[2] == -INFINITY:
        return
    count = min(
        count, <int>MAX_TIED_COLUMNS, <int>(2 * inputs.tiles.effective_size / ROWS_PER_PARAMETER)
    )
    for row in range(sample.n_rows):
        halves[row] = min(get_path_labels(path, 2)[row], <uint8_t>MAX_BINS)
    for column in range(sample.n_numeric, sample.n_numeric + sample.n_categorical):
        if (
            count
            and z_scores[column] > 2 * SIGNIFICANT_Z
            and not inputs.disabled_rules & RULE_COVARIATES
        ):
            bins = inputs.discretization.bins + column * sample.n_rows
            z = convert_chi2_to_z(
                test_independence(bins, halves, sample.row_weights, sample.n_rows, 1)
            )
            is_selected[column] = z < SIGNIFICANT_Z
            n_covariates += is_selected[column]
    for column in range(count if count + n_covariates > 1 else 0):
        is_selected[order[column]] = True


cdef void fit_covariance_paths(
    ExecutionContext* context,
    const SearchInput* inputs,
    const Whitening* whitening,
    MixtureSearch* search,
) noexcept nogil:
    cdef int64_t n_rows = inputs.tiles.n_rows
    cdef int max_listed = inputs.max_listed, start = DIAGONAL, k
    cdef EmState* em = &search.ems[TIED]
    if not inputs.disabled_rules & RULE_TIED:
        start = TIED
        init_covariance_em(context, whitening, TIED, MAX_TIED_COMPONENTS, em)
        search.paths[TIED] = allocate_merge_path(context, n_rows, MAX_TIED_COMPONENTS)
        if context.status:
            return
        k = load_path_start(&search.paths[DIAGONAL], MAX_TIED_COMPONENTS, em)
        extend_merge_path(context, em, k, max_listed, &search.paths[TIED])
        if whitening.n_columns > 1 and not inputs.disabled_rules & RULE_WINDOW_START:
            k = find_window_start(context, em)
            extend_merge_path(context, em, k, max_listed, &search.paths[TIED])
    if 1 < whitening.n_columns <= MAX_FULL_COLUMNS and not inputs.disabled_rules & RULE_FULL:
        em = &search.ems[FULL]
        init_covariance_em(context, whitening, FULL, MAX_FULL_COMPONENTS + 2, em)
        search.paths[FULL] = allocate_merge_path(context, n_rows, MAX_FULL_COMPONENTS + 2)
        if not context.status:
            k = load_path_start(&search.paths[start], MAX_FULL_COMPONENTS + 2, em)
            extend_merge_path(context, em, k, max_listed, &search.paths[FULL])


cdef void find_mixture_candidates(
    ExecutionContext* context,
    const SearchInput* inputs,
    uint8_t* covariance_columns,
    Candidates* by_size,
) noexcept nogil:
    """Propose the mixtures' partitions, and mark `covariance_columns` (columns,)."""
    cdef void* checkpoint = context.scratch.last
    cdef EmState ems[3]
    cdef MergePath paths[3]
    cdef MixtureSearch search = MixtureSearch(
        &ems[0], &paths[0], inputs.max_listed, inputs.screening.has_dependence
    )
    cdef Whitening whitening
    cdef int n_seeds = count_seeds(inputs.sample)
    memset(paths, 0, sizeof(paths))
    init_diagonal_em(context, inputs.tiles, inputs.n_table_rows, n_seeds, &ems[DIAGONAL])
    paths[DIAGONAL] = allocate_merge_path(context, inputs.tiles.n_rows, n_seeds)
    if not context.status:
        propagate_labels(inputs.graph, inputs.seeds, n_seeds, ems[DIAGONAL].labels)
    extend_merge_path(context, &ems[DIAGONAL], n_seeds, inputs.max_listed, &paths[DIAGONAL])
    if context.status:
        return
    select_covariance_columns(context, inputs, &paths[DIAGONAL], covariance_columns)
    load_path_start(&paths[DIAGONAL], MAX_TIED_COMPONENTS, &ems[DIAGONAL])
    fit_whitening(context, inputs.tiles, covariance_columns, ems[DIAGONAL].labels, &whitening)
    if whitening.n_columns and not context.status:
        fit_covariance_paths(context, inputs, &whitening, &search)
    score_mixture_candidates(context, &search, by_size)
    arena_rewind(&context.scratch, checkpoint)
