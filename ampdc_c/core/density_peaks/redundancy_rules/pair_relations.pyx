"""Columns that one other column determines: monotone copies, bins, categories and levels.

Targets are visited from the last column to the first, so the first of two equivalent ones remains.
"""

from libc.math cimport fabs, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ampdc_c.core.density_peaks.redundancy cimport (
    REDUNDANCY_BINS,
    REDUNDANCY_CATEGORY,
    REDUNDANCY_MONOTONE,
    REDUNDANCY_NONE,
    REDUNDANCY_REPEATED_LEVEL,
    MaskedLevel,
    Redundancy,
    RedundancyKind,
)
from ampdc_c.core.density_peaks.redundancy_rules.pair_screening cimport find_best_source
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_parameters cimport (
    MAX_ERROR_RATIO,
    MIN_AGREEING_COLUMNS,
    MIN_LEVEL_FRACTION,
    WIDE_GAP_RATIO,
)
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport (
    ColumnView,
    Ranking,
    RelationFit,
    add_target_value,
    approximate_log_factorial,
    compute_permutation_evidence,
    compute_signature,
    get_view_value,
    is_redundant,
    rank_joint_rows,
    remove_column,
)
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef enum:
    MAX_VERIFIED_SOURCES = 3  # For each target; bounds the work on strongly correlated columns.


cdef inline double get_midrank(const Ranking* ranking, int64_t value_index) noexcept nogil:
    return (ranking.bounds[value_index] + ranking.bounds[value_index + 1]) / 2


cdef bint is_monotone_copy(
    RedundancySearch* search, const ColumnView* target, const ColumnView* source
) noexcept nogil:
    """Return whether each row's `source` midrank, or its reverse, is a rank of its target value."""
    cdef Ranking targets = rank_joint_rows(search, target, source)
    cdef Ranking sources = rank_joint_rows(search, source, target)
    cdef RelationFit* fit = &targets.fit
    cdef double tolerance = MAX_ERROR_RATIO * (fit.joint_weight - fit.modal_weight)
    cdef double increasing_errors = 0, decreasing_errors = 0, rank, center, radius
    cdef int64_t row, index
    if search.context.status:
        return False
    for row in range(search.n_rows):
        index = targets.value_indices[row]
        if index >= 0:
            rank, center = get_midrank(&sources, sources.value_indices[row]), get_midrank(
                &targets, index
            )
            radius = center - targets.bounds[index] + tolerance
            increasing_errors += search.row_weights[row] * (fabs(rank - center) > radius)
            decreasing_errors += search.row_weights[row] * (
                fabs(fit.joint_weight - rank - center) > radius
            )
    fit.error_weight = min(increasing_errors, decreasing_errors)
    return is_redundant(search, fit, compute_permutation_evidence(fit))


# The levels of a categorical target over the joint rows.
cdef struct LevelCounts:
    double* weights
    int64_t* counts
    RelationFit fit


cdef LevelCounts count_joint_levels(
    RedundancySearch* search, const ColumnView* target, const ColumnView* source
) noexcept nogil:
    cdef LevelCounts levels
    cdef int64_t row
    cdef int level
    memset(&levels, 0, sizeof(LevelCounts))
    levels.weights = <double*>scratch_calloc(search.context, target.n_levels, sizeof(double))
    levels.counts = <int64_t*>scratch_calloc(search.context, target.n_levels, sizeof(int64_t))
    if search.context.status:
        return levels
    for row in range(search.n_rows):
        level = target.codes[row]
        if level >= 0:
            levels.fit.target_weight += search.row_weights[row]
            if not isnan(get_view_value(source, row)):
                levels.weights[level] += search.row_weights[row]
                levels.counts[level] += 1
    for level in range(target.n_levels):
        add_target_value(search, &levels.fit, levels.weights[level], levels.counts[level])
    return levels


cdef inline double compute_mean_spacing(
    const double* values, int64_t first, int64_t last
) noexcept nogil:
    return (values[last] - values[first]) / max(1, last - first)


cdef bint has_wide_gaps(
    const Ranking* ranking, const int32_t* value_levels, int64_t n_errors
) noexcept nogil:
    """Return whether the values are sparse at every boundary between two levels.

    The spacing at a boundary is averaged over `n_errors` more values on each side.
    """
    cdef int64_t previous_first = -1, first = 0, last
    cdef double spacing, gap
    for last in range(ranking.n_values):
        if last + 1 < ranking.n_values and value_levels[last + 1] == value_levels[last]:
            continue
        if previous_first >= 0:
            spacing = max(
                compute_mean_spacing(ranking.values, previous_first, first - 1),
                compute_mean_spacing(ranking.values, first, last),
            )
            gap = compute_mean_spacing(
                ranking.values,
                max(previous_first, first - 1 - n_errors),
                min(last, first + n_errors),
            )
            if not gap > WIDE_GAP_RATIO * spacing > 0:
                return False
        previous_first, first = first, last + 1
    return True


cdef bint is_binning(
    RedundancySearch* search, const ColumnView* target, const ColumnView* source
) noexcept nogil:
    """Return whether the levels of `target` are intervals of `source` that cut through its mass."""
    cdef ExecutionContext* context = search.context
    cdef Ranking ranking = rank_joint_rows(search, source, target)
    cdef LevelCounts levels = count_joint_levels(search, target, source)
    cdef double* negative_ranks = <double*>scratch_calloc(context, target.n_levels, sizeof(double))
    cdef int32_t* order = <int32_t*>scratch_calloc(context, target.n_levels, sizeof(int32_t))
    cdef int32_t* value_levels = <int32_t*>scratch_calloc(context, search.n_rows, sizeof(int32_t))
    cdef int64_t n_errors = 0, row, index
    cdef int n_bins = 0, n_filled = 0, level
    cdef double upper_rank = 0
    if context.status:
        return False
    for row in range(search.n_rows):
        if ranking.value_indices[row] >= 0:
            negative_ranks[target.codes[row]] -= search.row_weights[row] * get_midrank(
                &ranking, ranking.value_indices[row]
            )
    for level in range(target.n_levels):
        if levels.counts[level]:
            negative_ranks[level] /= levels.weights[level]
            order[n_bins] = level
            n_bins += 1
    argsort_descending(context, negative_ranks, order, n_bins)
    # In order of mean rank, each level receives as many ranks as it has weight.
    for index in range(ranking.n_values):
        while n_filled < n_bins and upper_rank <= get_midrank(&ranking, index):
            upper_rank += levels.weights[order[n_filled]]
            n_filled += 1
        value_levels[index] = order[n_filled - 1]
    for row in range(search.n_rows):
        index = ranking.value_indices[row]
        if index >= 0 and value_levels[index] != target.codes[row]:
            levels.fit.error_weight += search.row_weights[row]
            n_errors += 1
    cdef double evidence = compute_permutation_evidence(&levels.fit) - approximate_log_factorial(
        n_bins
    )
    return is_redundant(search, &levels.fit, evidence) and not has_wide_gaps(
        &ranking, value_levels, n_errors
    )


cdef bint is_level_mapping(
    RedundancySearch* search,
    const ColumnView* target,
    const ColumnView* source,
    bint is_single_level,
) noexcept nogil:
    """Return whether each level of `source` determines the level of `target`.

    With `is_single_level`, exactly one source level must map to target level 1.
    """
    cdef ExecutionContext* context = search.context
    cdef LevelCounts levels = count_joint_levels(search, target, source)
    cdef int32_t* mapping = <int32_t*>scratch_calloc(context, source.n_levels, sizeof(int32_t))
    cdef double* margins = <double*>scratch_calloc(context, source.n_levels, sizeof(double))
    cdef int32_t* preimage_sizes = <int32_t*>scratch_calloc(
        context, target.n_levels, sizeof(int32_t)
    )
    cdef int64_t row
    cdef int n_mapped = 0, level
    if context.status:
        return False
    memset(mapping, -1, source.n_levels * sizeof(int32_t))
    # Weighted Boyer-Moore majority vote within each source level.
    for row in range(search.n_rows):
        level = source.codes[row]
        if level >= 0 and target.codes[row] >= 0:
            margins[level] += search.row_weights[row] * (
                1 if mapping[level] == target.codes[row] else -1
            )
            if margins[level] < 0:
                mapping[level], margins[level] = target.codes[row], -margins[level]
    for row in range(search.n_rows):
        level = source.codes[row]
        if level >= 0 and target.codes[row] >= 0 and mapping[level] != target.codes[row]:
            levels.fit.error_weight += search.row_weights[row]
    for level in range(source.n_levels):
        if mapping[level] >= 0:
            preimage_sizes[mapping[level]] += 1
            n_mapped += 1
    # Subtract the log of the number of mappings with these preimage sizes.
    cdef double evidence = compute_permutation_evidence(&levels.fit) - approximate_log_factorial(
        n_mapped
    )
    for level in range(target.n_levels):
        evidence += approximate_log_factorial(preimage_sizes[level])
    return is_redundant(search, &levels.fit, evidence) and (
        not is_single_level or preimage_sizes[1] == 1
    )


cdef int find_source(
    RedundancySearch* search, int column, const ColumnView* target, RedundancyKind kind
) noexcept nogil:
    """Return the column that determines `target` by relation `kind`, or -1."""
    cdef ExecutionContext* context = search.context
    cdef void* checkpoint = context.scratch.last
    cdef const ColumnView* view
    cdef bint is_verified
    cdef int source = -1, _attempt
    if context.status or not target.is_active or (target.codes == NULL) != (
        kind == REDUNDANCY_MONOTONE
    ):
        return -1
    for _attempt in range(MAX_VERIFIED_SOURCES):
        source = find_best_source(search, column, target, kind, source + 1)
        if source < 0:
            break
        view = &search.views[source]
        if kind == REDUNDANCY_MONOTONE:
            is_verified = is_monotone_copy(search, target, view)
        elif kind == REDUNDANCY_BINS:
            is_verified = is_binning(search, target, view)
        else:
            is_verified = is_level_mapping(search, target, view, kind == REDUNDANCY_REPEATED_LEVEL)
        arena_rewind(&context.scratch, checkpoint)
        if is_verified:
            return source
    return -1


cdef void remove_monotone_copies(RedundancySearch* search) noexcept nogil:
    # A source is never removed, or approximate copies could chain up to unrelated columns.
    cdef uint8_t* is_source = <uint8_t*>scratch_calloc(search.context, search.n_columns, 1)
    cdef int column, source
    for column in reversed(range(0 if search.context.status else search.n_columns)):
        if not is_source[column]:
            source = find_source(search, column, &search.views[column], REDUNDANCY_MONOTONE)
            if source >= 0:
                remove_column(search, column, REDUNDANCY_MONOTONE, source)
                is_source[source] = True


cdef void remove_bins(RedundancySearch* search) noexcept nogil:
    cdef int column, source
    for column in range(search.n_columns):
        source = find_source(search, column, &search.views[column], REDUNDANCY_BINS)
        if source >= 0:
            remove_column(search, column, REDUNDANCY_BINS, source)


cdef int count_agreeing_members(const RedundancySearch* search, int column) noexcept nogil:
    """Return 2 for a one-hot group of two complementary columns, and otherwise 1."""
    cdef const ColumnView* view = &search.views[column]
    if search.result.groups[column] != column or view.n_levels != 3:
        return 1
    return 1 + (view.level_weights[0] <= MAX_ERROR_RATIO * search.total_weight)


cdef void remove_coarser_categories(RedundancySearch* search) noexcept nogil:
    """Remove the categories that another determines, unless their agreement is the structure.

    A category and those that it determines are kept if they are all of the active columns, or at
    least half of them and MIN_AGREEING_COLUMNS: they are then noise-free clusters.
    """
    cdef int n_columns = search.n_columns, n_active = 0, column, root, size
    cdef int32_t* parents = <int32_t*>scratch_calloc(search.context, 2 * n_columns, sizeof(int32_t))
    if search.context.status:
        return
    cdef int32_t* tree_sizes = parents + n_columns  # In columns, with the root.
    for column in reversed(range(n_columns)):
        size = count_agreeing_members(search, column)
        n_active += size * search.views[column].is_active
        tree_sizes[column] += size
        parents[column] = find_source(
            search, column, &search.views[column], REDUNDANCY_CATEGORY
        )
        if parents[column] >= 0:
            search.views[column].is_active = False
            tree_sizes[parents[column]] += tree_sizes[column]
    for column in range(n_columns):
        root = column
        while parents[root] >= 0:
            root = parents[root]
        size = tree_sizes[root]
        if size == n_active or size >= MIN_AGREEING_COLUMNS and 2 * size >= n_active:
            search.views[column].is_active = False
        elif root != column:
            remove_column(search, column, REDUNDANCY_CATEGORY, root)


cdef void mask_repeated_levels(RedundancySearch* search) noexcept nogil:
    """Mask each level that has the same rows as a level of an earlier column.

    A column is left unchanged unless two of its levels remain.
    """
    cdef Redundancy* result = search.result
    cdef int32_t* codes = <int32_t*>scratch_calloc(search.context, search.n_rows, sizeof(int32_t))
    cdef ColumnView indicator
    cdef const ColumnView* view
    cdef int64_t row
    cdef int column, level, source, first_source, n_masked
    for column in range(search.n_columns):
        view = &search.views[column]
        if search.context.status or not view.is_active or view.n_observed_levels < 3:
            continue
        indicator = view[0]
        indicator.codes, indicator.n_levels = codes, 2
        first_source, n_masked = -1, 0
        for level in range(view.n_levels):
            if view.level_weights[level] < MIN_LEVEL_FRACTION * search.total_weight:
                continue
            for row in range(search.n_rows):
                codes[row] = (view.codes[row] == level) - (view.codes[row] < 0)
            indicator.signature = compute_signature(search, &indicator)
            source = find_source(search, column, &indicator, REDUNDANCY_REPEATED_LEVEL)
            if source >= 0:
                result.masked_levels[result.n_masked_levels + n_masked] = MaskedLevel(column, level)
                first_source = first_source if n_masked else source
                n_masked += 1
        if n_masked and view.n_observed_levels - n_masked >= 2:
            result.n_masked_levels += n_masked
            if result.kinds[column] == REDUNDANCY_NONE:
                result.kinds[column], result.sources[column] = (
                    REDUNDANCY_REPEATED_LEVEL, first_source
                )
