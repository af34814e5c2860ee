"""Find the noise columns: those that are unimodal and independent of all other columns."""

from libc.math cimport cbrt, log, sqrt
from libc.string cimport memset

from ampdc_c.core.density_peaks.parameters cimport MAX_BINS, SIGNIFICANT_Z
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.fast_math cimport approximate_log
from ampdc_c.core.runtime.parallel cimport run_parallel_for


cdef enum:
    SIDE = MAX_BINS + 1  # The last row and column hold the missing cells, and are ignored.
    # These bound the work on wide tables: pairs per column, and rows per pair.
    MAX_PARTNERS = 128
    MAX_PAIRED_CELLS = 1 << 23
    MIN_TEST_ROWS = 512

cdef struct PairTestArgs:
    const Table* sample
    const uint8_t* bins
    const double* weights
    int64_t n_columns
    int64_t n_partners
    int64_t row_step
    ChiSquared* tests  # (columns, n_partners): column i with the columns after it, cyclically.

# A set of pair tests.
cdef struct PooledTests:
    ChiSquared total
    double max_z
    double count


cdef ChiSquared test_independence(
    const uint8_t* first, const uint8_t* second, const double* weights, int64_t n_rows, int64_t step
) noexcept nogil:
    """Test two binned columns on every `step`-th row.

    The statistic is the smaller of Pearson's and the G statistic,
    since sparse cells inflate either.
    """
    cdef double counts[SIDE * SIDE]
    cdef double row_sums[MAX_BINS]
    cdef double column_sums[MAX_BINS]
    cdef double total = 0, pearson = 0, ratio = 0, expected, count
    cdef int n_first = 0, n_second = 0, i, j
    cdef int64_t row = 0
    memset(counts, 0, sizeof(counts))
    while row < n_rows:
        counts[first[row] * SIDE + second[row]] += weights[row]
        row += step
    for i in range(MAX_BINS):
        row_sums[i] = column_sums[i] = 0
        for j in range(MAX_BINS):
            row_sums[i] += counts[i * SIDE + j]
            column_sums[i] += counts[j * SIDE + i]
        total += row_sums[i]
        n_first += row_sums[i] > 0
        n_second += column_sums[i] > 0
    if min(n_first, n_second) < 2:
        return ChiSquared(0, 0)
    for i in range(MAX_BINS):
        for j in range(MAX_BINS):
            expected, count = row_sums[i] * column_sums[j] / total, counts[i * SIDE + j]
            if expected > 0:
                pearson += (count - expected) ** 2 / expected
                ratio += 2 * count * approximate_log(count / expected + 1e-30)
    return ChiSquared(max(0.0, min(pearson, ratio)), (n_first - 1) * (n_second - 1))


cdef double convert_chi2_to_z(ChiSquared test) noexcept nogil:
    """Return the standard normal equivalent, by the Wilson-Hilferty transformation."""
    if test.degrees_of_freedom == 0:
        return 0
    cdef double variance = 2 / (9 * test.degrees_of_freedom)
    return (cbrt(test.statistic / test.degrees_of_freedom) - 1 + variance) / sqrt(variance)


cdef void test_partners(void* task_args, int64_t column, int thread) noexcept nogil:
    cdef PairTestArgs* args = <PairTestArgs*>task_args
    cdef int64_t n_rows = args.sample.n_rows, offset, other
    for offset in range(1, args.n_partners + 1):
        other = (column + offset) % args.n_columns
        if 2 * offset == args.n_columns and other < column:
            continue  # The other column tests this pair.
        if args.weights[column] > 0 and args.weights[other] > 0:
            args.tests[column * args.n_partners + offset - 1] = test_independence(
                args.bins + column * n_rows,
                args.bins + other * n_rows,
                args.sample.row_weights,
                n_rows,
                args.row_step,
            )


cdef inline void pool_test(PooledTests* pooled, ChiSquared test, double z) noexcept nogil:
    pooled.total.statistic += test.statistic
    pooled.total.degrees_of_freedom += test.degrees_of_freedom
    pooled.max_z = max(pooled.max_z, z)
    pooled.count += 1


cdef double compute_pooled_z(const PooledTests* pooled) noexcept nogil:
    """Return the z-score of the summed statistic or, if larger, of the strongest pair."""
    cdef double expected_max_z = sqrt(2 * log(max(1.0, pooled.count)))
    return max(convert_chi2_to_z(pooled.total), pooled.max_z - expected_max_z)


cdef Screening screen_columns(
    ExecutionContext* context,
    const Table* sample,
    const ColumnDiscretization* discretization,
    const int32_t* groups,
    bint drop_noise,
    double* weights,
) noexcept nogil:
    """Set the `weights` (columns,) of noise columns to 0, and scale the rest to a maximum of 1.

    Columns with equal `groups` (columns,) encode one input column. They are kept or dropped
    together, and their mutual dependence counts only if the table has no other structure.
    """
    cdef int64_t n_columns = sample.n_numeric + sample.n_categorical, column, other, i
    cdef int64_t n_partners = min(n_columns // 2, <int64_t>MAX_PARTNERS), n_used = 0
    cdef int64_t n_rows = max(
        <int64_t>MIN_TEST_ROWS, MAX_PAIRED_CELLS // (n_columns * n_partners + 1)
    )
    cdef PairTestArgs args = PairTestArgs(
        sample,
        discretization.bins,
        weights,
        n_columns,
        n_partners,
        max(<int64_t>1, sample.n_rows // n_rows),
        <ChiSquared*>scratch_calloc(context, n_columns * n_partners, sizeof(ChiSquared)),
    )
    # Indexed by group, with the whole table last; between groups, and then within them.
    cdef PooledTests* between = <PooledTests*>scratch_calloc(
        context, 2 * n_columns + 2, sizeof(PooledTests)
    )
    cdef double* z_scores = <double*>scratch_calloc(context, n_columns, sizeof(double))
    cdef double work = n_partners * (8.0 * sample.n_rows / args.row_step + 2000)
    cdef double z, max_z = 0, max_weight = 0, mean_weight = 0
    run_parallel_for(context, "screening", test_partners, &args, n_columns, work)
    if context.status:
        return Screening(NULL, False)
    cdef PooledTests* within = between + n_columns + 1
    cdef PooledTests* pooled
    for i in range(n_columns * n_partners):
        if args.tests[i].degrees_of_freedom:
            column = i // n_partners
            other = (column + i % n_partners + 1) % n_columns
            z = convert_chi2_to_z(args.tests[i])
            pooled = within if groups[column] == groups[other] else between
            pool_test(&pooled[groups[column]], args.tests[i], z)
            pool_test(&pooled[n_columns], args.tests[i], z)
            if pooled == between:
                pool_test(&pooled[groups[other]], args.tests[i], z)
    for column in range(n_columns):
        z_scores[column] = compute_pooled_z(&between[groups[column]])
        z = discretization.dip_z_scores[column] if column < sample.n_numeric else 0
        if z > SIGNIFICANT_Z and not within[groups[column]].count:
            z_scores[column] = max(z_scores[column], z)
        max_z = max(max_z, z_scores[column])
        mean_weight += weights[column]
        n_used += weights[column] > 0
    cdef double table_z = compute_pooled_z(&between[n_columns])
    if max_z < 2 * SIGNIFICANT_Z and compute_pooled_z(&within[n_columns]) > 2 * SIGNIFICANT_Z:
        for column in range(n_columns):
            z_scores[column] = compute_pooled_z(&within[groups[column]])
        table_z = max_z = compute_pooled_z(&within[n_columns])
    # Weak structure cannot be told from noise, so the threshold rises with the strongest signal.
    z = min(SIGNIFICANT_Z, max_z / 2 - SIGNIFICANT_Z - 1)
    mean_weight /= max(<int64_t>1, n_used)
    for column in range(n_columns):
        if (
            drop_noise
            and z > -1.5
            and z_scores[column] <= z
            and weights[column] < 1.01 * mean_weight  # A column with extra weight is kept.
        ):
            weights[column] = 0
        max_weight = max(max_weight, weights[column])
    for column in range(n_columns if max_weight else 0):
        weights[column] /= max_weight
    return Screening(z_scores, table_z > SIGNIFICANT_Z - 0.5)
