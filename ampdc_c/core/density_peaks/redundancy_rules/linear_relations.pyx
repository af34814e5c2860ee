"""Numbers that are linear combinations of other numbers and of two-valued columns.

An incremental Cholesky factorization of the correlations on a few complete rows proposes a
relation, which is then verified on all rows.
"""

from libc.math cimport INFINITY, fabs, isnan, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ampdc_c.core.density_peaks.redundancy cimport REDUNDANCY_LINEAR
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_parameters cimport (
    EXTRA_FIT_ROWS,
    LINEAR_BLOCK_SIZE,
    LINEAR_TOLERANCE,
)
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport (
    ColumnView,
    Ranking,
    get_view_value,
    is_redundant,
    rank_joint_rows,
    remove_column,
)
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.context cimport ExecutionContext


# Relations are fitted on FIT_ROWS rows, which include the nonzero values of sparse columns, and
# then on EXTRA_FIT_ROWS more rows than twice the block size, which likely exclude wrong rows.
cdef enum:
    FIT_ROWS = 2 * LINEAR_BLOCK_SIZE

# Columns are identified by their index in the block. Matrices have a row stride of `size`.
cdef struct LinearBlock:
    RedundancySearch* search
    int size
    int32_t columns[LINEAR_BLOCK_SIZE]
    bint is_excluded[LINEAR_BLOCK_SIZE]
    double means[LINEAR_BLOCK_SIZE]
    double scales[LINEAR_BLOCK_SIZE]  # Norms of the centered columns on the fit rows.
    double* correlations  # Lower triangle.
    double* factor  # Lower Cholesky factor of the correlations of the basis.
    # The basis, followed by the candidate; a relation is sum(coefficient * standardized term) = 0.
    int32_t terms[LINEAR_BLOCK_SIZE]
    double coefficients[LINEAR_BLOCK_SIZE]


cdef inline ColumnView* get_block_view(const LinearBlock* block, int index) noexcept nogil:
    return &block.search.views[block.columns[index]]


cdef int select_block(
    LinearBlock* block, const int32_t* columns, int n_columns, int32_t* rows
) noexcept nogil:
    """Add each of `columns` that leaves two complete rows for each column of the block.

    Write up to FIT_ROWS complete rows to `rows`, and return their number.
    """
    cdef RedundancySearch* search = block.search
    cdef int64_t n_rows = search.n_rows, n_complete = n_rows, n_lost, row
    cdef uint8_t* is_incomplete = <uint8_t*>scratch_calloc(search.context, n_rows, sizeof(uint8_t))
    cdef const ColumnView* view
    cdef int n_selected = 0, index
    block.size = 0
    if search.context.status:
        return 0
    for index in range(n_columns):
        view, n_lost = &search.views[columns[index]], 0
        if not view.is_active:
            continue
        for row in range(n_rows):
            n_lost += isnan(get_view_value(view, row)) and not is_incomplete[row]
        if n_complete - n_lost >= 2 * (block.size + 1):
            for row in range(n_rows if n_lost else 0):
                is_incomplete[row] |= isnan(get_view_value(view, row)) != 0
            n_complete -= n_lost
            block.columns[block.size] = columns[index]
            block.size += 1
    for row in range(n_rows):
        if not is_incomplete[search.scan_order[row]]:
            rows[n_selected] = search.scan_order[row]
            n_selected += 1
            if n_selected == FIT_ROWS:
                break
    return n_selected


cdef void compute_correlations(
    LinearBlock* block, const int32_t* rows, int n_rows, double* values
) noexcept nogil:
    """Standardize the block on `rows` into `values` (n_rows, size), and correlate its columns."""
    cdef int size = block.size, row, i, j
    cdef double origin, extent, mean, norm, value
    for i in range(size):
        # Dividing by the extent first keeps the squares finite for any units.
        origin, extent, mean, norm = get_view_value(get_block_view(block, i), rows[0]), 0, 0, 0
        for row in range(n_rows):
            values[row * size + i] = get_view_value(get_block_view(block, i), rows[row]) - origin
            extent = max(extent, fabs(values[row * size + i]))
            mean += values[row * size + i] / n_rows
        block.is_excluded[i] = not (get_block_view(block, i).is_active and 0 < extent < INFINITY)
        for row in range(n_rows):
            values[row * size + i] = (values[row * size + i] - mean) / extent
            norm += values[row * size + i] * values[row * size + i]
        for row in range(n_rows):
            values[row * size + i] /= sqrt(norm)
        block.means[i], block.scales[i] = origin + mean, extent * sqrt(norm)
    memset(block.correlations, 0, size * size * sizeof(double))
    for i in range(size):
        for row in range(n_rows):
            value = values[row * size + i]
            for j in range(i):
                block.correlations[i * size + j] += value * values[row * size + j]


cdef bint extend_basis(LinearBlock* block, int rank, int candidate) noexcept nogil:
    """Append `candidate` to a basis of size `rank`, or else solve for its relation to the basis."""
    cdef int size = block.size, i, j
    cdef double* projection = block.factor + rank * size
    cdef double residual_variance = 1, value
    block.terms[rank] = candidate
    for i in range(rank):
        value = block.correlations[candidate * size + block.terms[i]]
        for j in range(i):
            value -= block.factor[i * size + j] * projection[j]
        projection[i] = value / block.factor[i * size + i]
        residual_variance -= projection[i] * projection[i]
    if residual_variance > LINEAR_TOLERANCE * LINEAR_TOLERANCE:
        projection[rank] = sqrt(residual_variance)
        return True
    block.coefficients[rank] = -1
    for i in reversed(range(rank)):
        value = projection[i]
        for j in range(i + 1, rank):
            value -= block.factor[j * size + i] * block.coefficients[j]
        block.coefficients[i] = value / block.factor[i * size + i]
    return False


cdef int select_total(const LinearBlock* block, int rank) noexcept nogil:
    """Return the term to remove, or -1 if all terms are two-valued.

    It is the candidate if that is a positive combination of the others, else the largest number.
    """
    cdef bint is_sum = True
    cdef double largest = LINEAR_TOLERANCE
    cdef int total = -1, term
    for term in range(rank + 1):
        is_sum &= term == rank or block.coefficients[term] > -LINEAR_TOLERANCE
        if (
            get_block_view(block, block.terms[term]).numbers != NULL
            and fabs(block.coefficients[term]) > largest
        ):
            total, largest = term, fabs(block.coefficients[term])
    return rank if is_sum and total >= 0 else total


cdef double compute_shortest_quarter(const Ranking* ranking) noexcept nogil:
    """Return the length of the shortest interval with a quarter of the distinct values.

    Unlike the standard deviation, it is inflated neither by outliers nor by distant clusters.
    """
    cdef int64_t span = max(1, ranking.n_values // 4), index
    cdef double length = INFINITY
    for index in range(ranking.n_values - span):
        length = min(length, ranking.values[index + span] - ranking.values[index])
    return length


cdef bint remove_total(LinearBlock* block, int rank, int total) noexcept nogil:
    """Remove term `total` if the relation predicts it on all rows, and return whether it does."""
    cdef RedundancySearch* search = block.search
    cdef const ColumnView* target = get_block_view(block, block.terms[total])
    cdef double* predictions = <double*>scratch_calloc(
        search.context, search.n_rows, sizeof(double)
    )
    cdef double mean = block.means[block.terms[total]], scale = block.scales[block.terms[total]]
    cdef double largest = 0, coefficient, value
    cdef int n_sources = 0, source = -1, term, index
    cdef int64_t row
    if search.context.status:
        return False
    for term in range(rank + 1):
        index, coefficient = (
            block.terms[term], -block.coefficients[term] / block.coefficients[total]
        )
        if term == total:
            continue
        n_sources += fabs(coefficient) > LINEAR_TOLERANCE
        if fabs(coefficient) > largest:
            source, largest = block.columns[index], fabs(coefficient)
        for row in range(search.n_rows):
            value = get_view_value(get_block_view(block, index), row)
            # A missing value in a negligible term leaves the prediction defined.
            if not isnan(value) or fabs(coefficient) > LINEAR_TOLERANCE:
                predictions[row] += coefficient * (
                    (value - block.means[index]) / block.scales[index]
                )
    cdef ColumnView predicted = target[0]
    predicted.numbers = predictions
    cdef Ranking ranking = rank_joint_rows(search, target, &predicted)
    cdef double tolerance = LINEAR_TOLERANCE * compute_shortest_quarter(&ranking)
    for row in range(search.n_rows):
        if fabs(target.numbers[row] - mean - scale * predictions[row]) > tolerance:
            ranking.fit.error_weight += search.row_weights[row]
    # Each row beyond the fitted coefficients meets the tolerance by chance with about that
    # probability, unless it has the modal value.
    cdef double n_free_rows = ranking.fit.joint_count - ranking.fit.modal_count - n_sources
    if not is_redundant(search, &ranking.fit, -log(LINEAR_TOLERANCE) * n_free_rows):
        return False
    remove_column(search, block.columns[block.terms[total]], REDUNDANCY_LINEAR, source)
    return True


cdef void reduce_block(LinearBlock* block) noexcept nogil:
    cdef ExecutionContext* context = block.search.context
    cdef void* checkpoint = context.scratch.last
    cdef int rank = 0, candidate = 0, total
    while candidate < block.size and not context.status:
        if block.is_excluded[candidate]:
            candidate += 1
        elif extend_basis(block, rank, candidate):
            rank, candidate = rank + 1, candidate + 1
        else:
            total = select_total(block, rank)
            if total < 0 or not remove_total(block, rank, total):
                total = rank
            arena_rewind(&context.scratch, checkpoint)
            # The factor stays valid up to the excluded term.
            rank, candidate = total, block.terms[total]
            block.is_excluded[candidate] = True


cdef void remove_linear_combinations(RedundancySearch* search) noexcept nogil:
    cdef ExecutionContext* context = search.context
    cdef int capacity = <int>min(LINEAR_BLOCK_SIZE, search.n_columns, search.n_rows // 2)
    cdef int32_t* columns = <int32_t*>scratch_calloc(context, search.n_columns, sizeof(int32_t))
    cdef double* values = <double*>scratch_calloc(context, FIT_ROWS * capacity, sizeof(double))
    cdef int32_t rows[FIT_ROWS]
    cdef int n_columns = 0, n_numbers = 0, first = 0, column, n_rows, n_few_rows
    cdef LinearBlock block
    block.search = search
    block.correlations = <double*>scratch_calloc(context, capacity * capacity, sizeof(double))
    block.factor = <double*>scratch_calloc(context, capacity * capacity, sizeof(double))
    cdef void* checkpoint = context.scratch.last
    if context.status or capacity < 2:
        return
    # Two-valued columns come first, so that a number is the candidate of any relation it is in.
    for column in range(search.n_columns):
        if search.views[column].is_active and search.views[column].n_levels == 2:
            columns[n_columns] = column
            n_columns += 1
    for column in range(search.n_columns):
        if search.views[column].is_active and search.views[column].numbers != NULL:
            columns[n_columns] = column
            n_columns, n_numbers = n_columns + 1, n_numbers + 1
    first = max(0, min(n_columns - capacity, n_columns - n_numbers - capacity // 2))
    while n_numbers and not context.status:
        n_rows = select_block(&block, columns + first, min(capacity, n_columns - first), rows)
        n_few_rows = 2 * block.size + EXTRA_FIT_ROWS
        compute_correlations(&block, rows, n_rows, values)
        reduce_block(&block)
        if 2 * n_few_rows <= n_rows:
            compute_correlations(&block, rows, n_few_rows, values)
            reduce_block(&block)
        arena_rewind(&context.scratch, checkpoint)
        if first + capacity >= n_columns:
            break
        first += capacity // 2
