"""Summarize each column in each cluster, in a size that does not grow with rows or levels."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from ampdc_c.core.data.validation cimport get_normalized_weights
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.runtime.parallel cimport run_allocating_tasks
from ampdc_c.core.runtime.radix_sort cimport SortEntry, sort_entries
from ampdc_c.core.statistics.quantiles cimport get_weight, profile_numbers


cdef struct ProfileArgs:
    const Table* table
    Grouping rows
    Profiles profiles

# One column's levels, at index code + 1.
cdef struct LevelCounts:
    const int32_t* codes
    uint32_t last_index
    const double* sizes
    double* totals
    LevelProfile* profiles


cdef inline uint32_t get_level_index(LevelCounts counts, int64_t row) noexcept nogil:
    return min(<uint32_t>counts.codes[row] + <uint32_t>1, counts.last_index)


cdef void update_top_categories(
    LevelCounts counts, int64_t n_clusters, int64_t cluster, int64_t index, double weight
) noexcept nogil:
    """Update a cluster's profile with one level, in ascending order of code. Ties keep the first.

    Levels are compared among the rows that have a value, so missing (index 0) is only recorded.
    """
    cdef LevelProfile* profile = &counts.profiles[cluster]
    cdef CategoryCount candidate = CategoryCount(index - 1, weight, counts.totals[index])
    cdef double size = counts.sizes[cluster], total = counts.sizes[n_clusters]
    cdef CategoryCount* current
    cdef int rank
    if index == 0:
        profile.missing = candidate
        return
    size -= profile.missing.weight
    total -= profile.missing.table_weight
    if weight > profile.mode.weight:
        profile.mode = candidate
    if candidate.code == profile.table_mode.code:
        profile.table_mode = candidate
    cdef double excess = weight * total - candidate.table_weight * size
    cdef bint is_inserted = False
    for rank in range(N_TYPICAL):
        current = &profile.typical[rank]
        if is_inserted or excess > current.weight * total - current.table_weight * size:
            current[0], candidate = candidate, current[0]
            is_inserted = True


cdef void profile_table(LevelCounts counts, int64_t n_clusters) noexcept nogil:
    cdef LevelProfile* table_profile = &counts.profiles[n_clusters]
    cdef int64_t index, cluster
    for index in range(counts.last_index + 1):
        update_top_categories(counts, n_clusters, n_clusters, index, counts.totals[index])
    table_profile.table_mode = table_profile.mode
    for cluster in range(n_clusters):
        counts.profiles[cluster].missing = CategoryCount(-1, 0, table_profile.missing.weight)
        counts.profiles[cluster].table_mode = CategoryCount(
            table_profile.mode.code, 0, table_profile.mode.weight
        )


cdef void count_levels_densely(
    ExecutionContext* context, Grouping rows, LevelCounts counts
) noexcept nogil:
    cdef int64_t n_clusters = rows.n_clusters, n_cells = (counts.last_index + 1) * n_clusters
    cdef double* weights = <double*>scratch_calloc(context, n_cells, sizeof(double))
    cdef int64_t row, cell
    if context.status:
        return
    for row in range(rows.n_rows):
        weights[get_level_index(counts, row) * n_clusters + rows.labels[row]] += get_weight(
            rows, row
        )
    for cell in range(n_cells):
        counts.totals[cell // n_clusters] += weights[cell]
    profile_table(counts, n_clusters)
    for cell in range(n_cells):
        if weights[cell] > 0:
            update_top_categories(
                counts, n_clusters, cell % n_clusters, cell // n_clusters, weights[cell]
            )


cdef void count_levels_by_sorting(
    ExecutionContext* context, Grouping rows, LevelCounts counts
) noexcept nogil:
    """Sort the rows, for columns whose (levels, clusters) matrix would be sparse."""
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(
        context, 2 * rows.n_rows, sizeof(SortEntry)
    )
    cdef int64_t n_clusters = rows.n_clusters, row, i
    cdef uint64_t cell
    cdef double weight = 0
    if context.status:
        return
    for row in range(rows.n_rows):
        counts.totals[get_level_index(counts, row)] += get_weight(rows, row)
        entries[row] = SortEntry(get_level_index(counts, row) * n_clusters + rows.labels[row], row)
    profile_table(counts, n_clusters)
    sort_entries(entries, entries + rows.n_rows, rows.n_rows)
    for i in range(rows.n_rows):
        cell = entries[i].key
        weight += get_weight(rows, entries[i].item)
        if i + 1 == rows.n_rows or entries[i + 1].key != cell:
            update_top_categories(
                counts, n_clusters, cell % n_clusters, cell // n_clusters, weight
            )
            weight = 0


cdef void profile_levels(
    ExecutionContext* context, const ProfileArgs* args, int64_t column
) noexcept nogil:
    cdef int64_t n_indices = <int64_t>args.table.n_levels[column] + 2
    cdef LevelCounts counts = LevelCounts(
        args.table.codes[column],
        n_indices - 1,
        args.profiles.sizes,
        <double*>scratch_calloc(context, n_indices, sizeof(double)),
        args.profiles.levels + column * (args.rows.n_clusters + 1),
    )
    if n_indices * args.rows.n_clusters <= 4 * args.rows.n_rows:
        count_levels_densely(context, args.rows, counts)
    else:
        count_levels_by_sorting(context, args.rows, counts)


cdef void profile_column(ExecutionContext* context, void* pointer, int64_t column) noexcept nogil:
    cdef ProfileArgs* args = <ProfileArgs*>pointer
    if column < args.table.n_numeric:
        profile_numbers(
            context,
            args.rows,
            args.table.numbers[column],
            args.profiles.numbers + column * (args.rows.n_clusters + 1),
        )
    else:
        profile_levels(context, args, column - args.table.n_numeric)


cdef void profile_clusters(
    ExecutionContext* context,
    const Table* table,
    Grouping rows,
    bint is_normalized,
    Profiles profiles,
) noexcept nogil:
    """Fill `profiles` for a validated table. `is_normalized` describes its row weights."""
    cdef int64_t n_columns = table.n_numeric + table.n_categorical, row, i
    cdef ProfileArgs args = ProfileArgs(table, rows, profiles)
    args.rows.weights = (
        <const double*>table.row_weights if is_normalized else get_normalized_weights(
            context, table
        )
    )
    if context.status:
        return
    for row in range(rows.n_rows):
        if not 0 <= rows.labels[row] < rows.n_clusters:
            set_invalid_argument(
                context, "the label of row %lld is not one of %lld clusters", row, rows.n_clusters
            )
            return
        profiles.sizes[rows.labels[row]] += get_weight(args.rows, row)
    for i in range(rows.n_clusters):
        profiles.sizes[rows.n_clusters] += profiles.sizes[i]
    run_allocating_tasks(context, "profiles", profile_column, &args, n_columns, 25.0 * rows.n_rows)
