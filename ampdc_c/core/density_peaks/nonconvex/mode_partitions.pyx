"""Propose non-convex clusters: the most prominent density modes of the continuous columns."""

from libc.math cimport exp, floor, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ampdc_c.core.data.deduplicate cimport merge_duplicates
from ampdc_c.core.data.table cimport Table, allocate_table
from ampdc_c.core.density_peaks.mixture.agglomeration cimport UNLABELED
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles, get_row_numbers
from ampdc_c.core.density_peaks.nonconvex.tomato cimport Modes, find_modes, label_modes
from ampdc_c.core.density_peaks.parameters cimport (
    DIMENSION_WEIGHT,
    MAX_MODE_DEPTH,
    MAX_MODE_NEIGHBORS,
    MAX_SEEDS,
    MIN_MODE_NEIGHBORS,
    MODE_BALANCE_WEIGHT,
    MODE_SEPARATION_WEIGHT,
    NEXT_GAIN_OFFSET,
    OVERLAP_WEIGHT,
    PROMINENCE_WEIGHT,
    SIGNIFICANT_Z,
)
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.density_peaks.selection.candidates cimport (
    MODES,
    Proposal,
    compute_log_balance,
    convert_odds_to_score,
    propose_candidate,
)
from ampdc_c.core.distance.knn_graph cimport KnnGraph, build_knn_graph
from ampdc_c.core.distance.metric cimport FittedMetric, allocate_metric
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport EUCLIDEAN, TILE, Scale
from ampdc_c.core.runtime.random cimport hash_to_uniform


cdef enum:
    ROWS_PER_NEIGHBOR = 4
    MAX_PAIR_CELLS = 1 << 28  # Bounds points^2 * columns, the cost of the neighbor search.

# One point for each unit of effective weight.
cdef struct ModePoints:
    int64_t n_copies
    int32_t* rows  # (n_copies,): each copy's row in the sample.
    int32_t* points  # (n_copies,): each copy's row in `distinct`.
    Table distinct


cdef int select_mode_columns(const SearchInput* inputs, double* weights) noexcept nogil:
    """Copy the continuous columns' weights; return their count, or 0 if they are a minority."""
    cdef const Preprocessor* preprocessor = inputs.tiles.preprocessor
    cdef double balance = 0
    cdef int count = 0, column
    for column in range(preprocessor.n_numeric + preprocessor.n_categorical):
        if column < preprocessor.n_numeric and inputs.discretization.is_continuous[column]:
            weights[column] = preprocessor.weights[column]
            balance += weights[column]
            count += weights[column] > 0
        elif inputs.screening.z_scores[column] > SIGNIFICANT_Z:
            balance -= preprocessor.weights[column]
    return count if balance >= 0 else 0


cdef void expand_and_jitter_rows(
    ExecutionContext* context,
    const SampleTiles* tiles,
    const double* weights,
    int n_columns,
    ModePoints* out,
) noexcept nogil:
    """Repeat the complete rows by weight, jittered by each column's resolution to fill its gaps."""
    cdef double rate = min(1.0, sqrt(<double>MAX_PAIR_CELLS / n_columns) / tiles.effective_size)
    cdef int64_t capacity = <int64_t>(rate * tiles.effective_size) + 1, count = 0, index = 0, row
    cdef int64_t column
    cdef double cumulative_weight = 0.5, value
    cdef Table copies
    out.rows = <int32_t*>scratch_calloc(context, capacity, sizeof(int32_t))
    out.points = <int32_t*>scratch_calloc(context, capacity, sizeof(int32_t))
    for row in range(0 if context.status else tiles.n_rows):
        value = 0
        for column in range(tiles.n_features):
            value += get_row_numbers(tiles, row)[column * TILE] if weights[column] > 0 else 0
        cumulative_weight += rate * tiles.weights[row] if value == value else 0
        while count < min(<double>capacity, floor(cumulative_weight)):
            out.rows[count] = row
            count += 1
    memset(&copies, 0, sizeof(Table))
    out.n_copies = copies.n_rows = count
    out.distinct, copies.n_numeric = copies, n_columns
    allocate_table(context, &context.scratch, &copies)
    copies.row_weights = NULL
    for column in range(0 if context.status else tiles.n_features):
        if weights[column] > 0:
            for row in range(count):
                value = hash_to_uniform(row * n_columns + index) - 0.5
                value *= tiles.preprocessor.resolutions[column]
                value += get_row_numbers(tiles, out.rows[row])[column * TILE]
                copies.numbers[index][row] = value * sqrt(weights[column])
            copies.column_weights[index] = 1
            index += 1
    if count and not context.status:
        merge_duplicates(context, &context.scratch, &copies, &out.distinct, out.points)


cdef bint matches_separated_mixture(
    const ModePoints* points, const int32_t* labels, const Candidates* by_size, int k
) noexcept nogil:
    """Return whether the separated mixture with this k labels 98% of the points alike."""
    cdef const uint8_t* others = by_size.labels + k * by_size.n_rows
    cdef int32_t leaders[MAX_SEEDS]
    cdef int64_t votes[MAX_SEEDS]
    cdef int64_t n_different = 0, i
    cdef int32_t label
    if by_size.kinds[k] == MODES or not by_size.is_separated[k]:
        return False
    memset(votes, 0, sizeof(votes))
    for i in range(points.n_copies):  # Boyer and Moore's majority vote, within each mode.
        label = labels[points.points[i]]
        if label >= 0:
            leaders[label] = leaders[label] if votes[label] else others[points.rows[i]]
            votes[label] += 1 if leaders[label] == others[points.rows[i]] else -1
    for i in range(points.n_copies):
        label = labels[points.points[i]]
        n_different += label >= 0 and others[points.rows[i]] not in (leaders[label], UNLABELED)
    return 50 * n_different <= points.n_copies * k * by_size.min_fractions[k]


cdef void propose_mode_partition(
    const SearchInput* inputs,
    const ModePoints* points,
    const Modes* modes,
    int k,
    int32_t* labels,
    uint8_t* was_prominent,
    Candidates* by_size,
) noexcept nogil:
    """Propose the k most prominent modes, unless a mixture already gives that partition.

    `was_prominent[k]` carries the previous scale's result, and is updated. Chance gaps disconnect
    a curve at a fine scale, so separated modes persist over two scales, dominate the next mode,
    or are disconnected at a coarse scale.
    """
    cdef double last = modes.prominences[modes.peaks[k - 1]], depth = 2 * MAX_MODE_DEPTH
    cdef double following = modes.prominences[modes.peaks[k]] if k < modes.n_modes else 0
    cdef int64_t sizes[MAX_SEEDS]
    cdef int64_t min_size = modes.n_points, i
    cdef bint is_prominent = last > max(SIGNIFICANT_Z, 2 * following)
    cdef bint is_separated = is_prominent and (was_prominent[k] or last > 6 * following)
    was_prominent[k] = is_prominent
    if k > inputs.max_listed and last < following + 1:
        return
    label_modes(modes, k, labels)
    if matches_separated_mixture(points, labels, by_size, k):
        return
    memset(sizes, 0, sizeof(sizes))
    for i in range(modes.n_points):
        if labels[i] >= 0:
            sizes[labels[i]] += 1
    for i in range(k):
        min_size, depth = min(min_size, sizes[i]), min(depth, modes.depths[modes.peaks[i]])
    # The chance that a gap disconnects a uniform curve falls at least 1.6-fold with each neighbor.
    if depth == 2 * MAX_MODE_DEPTH and modes.n_neighbors * log(1.6) > log(20.0 * modes.n_points):
        is_separated = True
    cdef Proposal proposal = Proposal(
        k,
        MODES,
        0,
        exp(-depth) if depth < 2 * MAX_MODE_DEPTH else 0,
        <double>min_size / modes.n_points,
        is_separated,
    )
    cdef double log_odds = (
        PROMINENCE_WEIGHT * log(k * (last + 1e-3) / (following + NEXT_GAIN_OFFSET))
        + MODE_BALANCE_WEIGHT * compute_log_balance(&proposal)
        - DIMENSION_WEIGHT * log(points.distinct.n_numeric / 2.0)
        + MODE_SEPARATION_WEIGHT * is_prominent
        + OVERLAP_WEIGHT * 0.5 * log(k)
    )
    cdef bint is_significant = is_separated and last > 2 * SIGNIFICANT_Z
    proposal.score = convert_odds_to_score(
        log_odds, inputs.screening.has_dependence or is_significant
    )
    cdef uint8_t* out = propose_candidate(by_size, proposal)
    # The best score for this partition may be from another scale.
    if is_separated and by_size.kinds[k] == MODES:
        by_size.is_separated[k] |= by_size.min_fractions[k] == proposal.min_fraction
    if out != NULL:
        memset(out, UNLABELED, by_size.n_rows)
        for i in range(points.n_copies):
            out[points.rows[i]] = <uint8_t>labels[points.points[i]]


cdef void find_mode_candidates(
    ExecutionContext* context, const SearchInput* inputs, double* mode_weights, Candidates* by_size
) noexcept nogil:
    """Propose partitions at several scales, and write the columns' `mode_weights` (columns,)."""
    cdef void* checkpoint = context.scratch.last
    cdef int n_columns = 0 if context.status else select_mode_columns(inputs, mode_weights)
    cdef int n_neighbors = MIN_MODE_NEIGHBORS, column, k
    cdef ModePoints points
    cdef FittedMetric metric
    cdef Modes modes
    if n_columns < 2:
        return
    expand_and_jitter_rows(context, inputs.tiles, mode_weights, n_columns, &points)
    cdef int64_t n_points = points.distinct.n_rows
    cdef int max_neighbors = min(<int64_t>MAX_MODE_NEIGHBORS, n_points // ROWS_PER_NEIGHBOR)
    cdef int32_t* labels = <int32_t*>scratch_calloc(context, n_points, sizeof(int32_t))
    cdef uint8_t* was_prominent = <uint8_t*>scratch_calloc(context, MAX_SEEDS + 1, sizeof(uint8_t))
    allocate_metric(context, &context.scratch, &points.distinct, EUCLIDEAN, &metric)
    if context.status or max_neighbors < n_neighbors:
        return
    for column in range(n_columns):
        metric.scales[column] = Scale(0, 2, 0, 0)
    cdef KnnGraph knn_graph = build_knn_graph(context, &metric, &points.distinct, max_neighbors)
    while n_neighbors <= max_neighbors:
        modes = find_modes(context, knn_graph, n_points, n_neighbors, n_columns)
        for k in range(2, min(modes.n_modes, <int64_t>MAX_SEEDS) + 1):
            propose_mode_partition(inputs, &points, &modes, k, labels, was_prominent, by_size)
        n_neighbors += n_neighbors // 2
    arena_rewind(&context.scratch, checkpoint)
