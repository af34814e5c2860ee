"""The state and the acceptance test that the redundancy rules share."""

from libc.math cimport NAN, isnan, log, sqrt
from libc.string cimport memset

from ampdc_c.core.data.table cimport sum_row_weights
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_parameters cimport (
    MAX_DUPLICATED_ROWS,
    MAX_ERROR_RATIO,
    MAX_REDUNDANT_LEVELS,
    MIN_COVERAGE,
    MIN_EVIDENCE,
)
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.radix_sort cimport SortEntry, make_sort_key, sort_entries


cdef void fill_scan_order(int32_t* order, int64_t n_rows) noexcept nogil:
    """Write a permutation of the rows in which the distances between neighbors are uniform too.

    Triangular numbers times an odd constant visit every residue modulo a power of two once.
    """
    cdef int64_t modulus = 1, row = 0, step = 0, count = 0
    while modulus < n_rows:
        modulus *= 2
    cdef int64_t multiplier = <int64_t>((sqrt(5) - 1) / 2 * modulus) | 1
    while count < n_rows:
        order[count] = <int32_t>row
        count += row < n_rows
        step = (step + multiplier) & (modulus - 1)
        row = (row + step) & (modulus - 1)


cdef Signature compute_signature(
    const RedundancySearch* search, const ColumnView* view
) noexcept nogil:
    cdef Signature signature = Signature(0, 0, 0)
    cdef double first, second
    cdef int bit
    for bit in range(min(64, search.n_rows - 1)):
        first = get_view_value(view, search.scan_order[bit])
        second = get_view_value(view, search.scan_order[bit + 1])
        signature.greater |= <uint64_t>(first > second) << bit
        signature.less |= <uint64_t>(first < second) << bit
        signature.equal |= <uint64_t>(first == second) << bit
    return signature


cdef void init_code_view(
    RedundancySearch* search, ColumnView* view, const int32_t* codes, int n_levels
) noexcept nogil:
    """Point `view`, whose `column_weight` is set, at `codes`."""
    cdef int64_t row
    cdef int level
    view.numbers, view.codes, view.n_levels = NULL, codes, n_levels
    view.n_observed_levels, view.is_active = 0, False
    if n_levels > MAX_REDUNDANT_LEVELS:
        return
    cdef double* weights = <double*>scratch_calloc(search.context, n_levels + 1, sizeof(double))
    if search.context.status:
        return
    view.level_weights = weights + 1  # Index -1 accumulates the missing rows.
    for row in range(search.n_rows):
        weights[codes[row] + 1] += search.row_weights[row]
    for level in range(n_levels):
        view.n_observed_levels += view.level_weights[level] > 0
    view.is_active = view.n_observed_levels > 1 and view.column_weight > 0
    view.signature = compute_signature(search, view)


cdef void init_number_view(
    RedundancySearch* search, int column, const double* numbers
) noexcept nogil:
    cdef ColumnView* view = &search.views[column]
    cdef double low = NAN, high = NAN, value
    cdef int64_t row
    view.numbers = numbers
    for row in range(search.n_rows):
        value = numbers[row]
        if isnan(value) or value == low or value == high:
            continue
        if low < high:
            view.is_active = view.column_weight > 0
            view.signature = compute_signature(search, view)
            return
        low, high = (value, value) if isnan(low) else (min(low, value), max(high, value))
    if not low < high:
        return
    cdef int32_t* codes = <int32_t*>scratch_calloc(search.context, search.n_rows, sizeof(int32_t))
    if search.context.status:
        return
    for row in range(search.n_rows):
        codes[row] = -1 if isnan(numbers[row]) else numbers[row] == high
    search.result.thresholds[column] = low / 2 + high / 2
    init_code_view(search, view, codes, 2)


cdef void init_redundancy_search(
    ExecutionContext* context, const Table* sample, Redundancy* result, RedundancySearch* search
) noexcept nogil:
    """Build the views of the columns of `sample` in scratch memory."""
    cdef int column, index
    cdef bint is_discrete = True
    search.context, search.result = context, result
    search.n_rows, search.n_columns = sample.n_rows, sample.n_numeric + sample.n_categorical
    search.row_weights, search.total_weight = sample.row_weights, sum_row_weights(sample)
    search.min_evidence = MIN_EVIDENCE + 2 * log(max(1, search.n_columns))
    search.scan_order = <int32_t*>scratch_calloc(context, sample.n_rows, sizeof(int32_t))
    search.views = <ColumnView*>scratch_calloc(context, search.n_columns, sizeof(ColumnView))
    if context.status:
        return
    fill_scan_order(search.scan_order, sample.n_rows)
    for column in range(search.n_columns):
        search.views[column].column_weight = sample.column_weights[column]
        index = column - sample.n_numeric
        if index < 0:
            init_number_view(search, column, sample.numbers[column])
        else:
            init_code_view(
                search, &search.views[column], sample.codes[index], sample.n_levels[index]
            )
        if search.views[column].is_active and search.views[column].numbers != NULL:
            is_discrete = False
    # Duplicates are independent observations only in a discrete table, which may have very few
    # distinct rows. The cap keeps survey weights from making a coincidence significant.
    search.row_multiplicity = 1
    if is_discrete:
        search.row_multiplicity = max(
            1.0, min(search.total_weight, <double>MAX_DUPLICATED_ROWS) / sample.n_rows
        )


cdef void remove_column(
    RedundancySearch* search, int column, RedundancyKind kind, int source
) noexcept nogil:
    search.views[column].is_active = False
    search.result.kinds[column], search.result.sources[column] = kind, source


cdef void add_target_value(
    const RedundancySearch* search, RelationFit* fit, double weight, int64_t count
) noexcept nogil:
    """Add to `fit` one value of the target, which `count` joint rows of total `weight` have."""
    cdef double effective_count = count * search.row_multiplicity
    fit.joint_weight += weight
    fit.modal_weight = max(fit.modal_weight, weight)
    fit.joint_count += effective_count
    fit.modal_count = max(fit.modal_count, effective_count)
    if effective_count > 1:
        fit.log_tie_permutations += approximate_log_factorial(effective_count)


cdef bint is_redundant(
    const RedundancySearch* search, const RelationFit* fit, double evidence
) noexcept nogil:
    """Return whether a relation is nearly exact, covers its target, and is no coincidence."""
    return (
        fit.error_weight <= MAX_ERROR_RATIO * (fit.joint_weight - fit.modal_weight)
        and fit.joint_weight >= MIN_COVERAGE * fit.target_weight
        and evidence >= search.min_evidence
    )


cdef Ranking rank_joint_rows(
    RedundancySearch* search, const ColumnView* view, const ColumnView* other
) noexcept nogil:
    """Rank the number `view` over the rows in which `other` is observed, in scratch memory."""
    cdef ExecutionContext* context = search.context
    cdef int64_t n_rows = search.n_rows, n_joint = 0, first = 0, row, index
    cdef double weight = 0
    cdef Ranking ranking
    memset(&ranking, 0, sizeof(Ranking))
    ranking.values = <double*>scratch_calloc(context, n_rows, sizeof(double))
    ranking.bounds = <double*>scratch_calloc(context, n_rows + 1, sizeof(double))
    ranking.value_indices = <int32_t*>scratch_calloc(context, n_rows, sizeof(int32_t))
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(context, 2 * n_rows, sizeof(SortEntry))
    if context.status:
        return ranking
    for row in range(n_rows):
        ranking.value_indices[row] = -1
        if not isnan(view.numbers[row]):
            ranking.fit.target_weight += search.row_weights[row]
            if not isnan(get_view_value(other, row)):
                entries[n_joint] = SortEntry(make_sort_key(view.numbers[row]), row)
                n_joint += 1
    sort_entries(entries, entries + n_joint, n_joint)
    for index in range(n_joint):
        row = entries[index].item
        ranking.value_indices[row] = <int32_t>ranking.n_values
        weight += search.row_weights[row]
        if index + 1 == n_joint or entries[index + 1].key != entries[index].key:
            add_target_value(search, &ranking.fit, weight, index + 1 - first)
            ranking.values[ranking.n_values] = view.numbers[row]
            ranking.n_values += 1
            ranking.bounds[ranking.n_values] = ranking.fit.joint_weight
            first, weight = index + 1, 0
    return ranking
