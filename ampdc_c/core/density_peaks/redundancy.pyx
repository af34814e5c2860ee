"""Find the columns that restate other columns, and build the table that has each fact once.

Only exact or nearly exact relations are removed, because mere correlation is often the clusters
themselves. The rules are in `redundancy_rules`.
"""

from libc.math cimport NAN, isnan
from libc.stdint cimport INT32_MAX, uint32_t
from libc.string cimport memcpy, memset

from ampdc_c.core.density_peaks.redundancy_rules.linear_relations cimport remove_linear_combinations
from ampdc_c.core.density_peaks.redundancy_rules.one_hot_groups cimport merge_one_hot_groups
from ampdc_c.core.density_peaks.redundancy_rules.pair_relations cimport (
    mask_repeated_levels,
    remove_bins,
    remove_coarser_categories,
    remove_monotone_copies,
)
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport (
    RedundancySearch,
    init_redundancy_search,
)
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for
from ampdc_c.core.serialization.archive cimport (
    FLOAT64,
    INT32,
    find_entry,
    is_loaded,
    serialize_array,
    serialize_int,
)


cdef enum:
    ROWS_PER_TASK = 4096
    WORK_PER_CELL = 4

# States of a row while its one-hot members are read, beside the codes 0 (none is set) and above.
cdef enum:
    MEMBER_MISSING = -1
    SEVERAL_SET = -2

cdef struct RecodeArgs:
    const Redundancy* redundancy
    const Table* table
    int column
    const int32_t* members
    int n_members  # 0 unless `column` is the first member of a one-hot group.
    int32_t* codes


cdef inline int32_t update_one_hot_code(
    int32_t code, int32_t member_code, bint is_set, bint is_missing
) noexcept nogil:
    cdef int32_t code_if_set = (
        member_code if (code == 0) | (code == MEMBER_MISSING) else <int32_t>SEVERAL_SET
    )
    return code_if_set if is_set else <int32_t>MEMBER_MISSING if is_missing & (code == 0) else code


cdef void decode_one_hot(
    const Redundancy* redundancy,
    const Table* table,
    const int32_t* members,
    int n_members,
    int64_t first_row,
    int64_t n_rows,
    int32_t* codes,
) noexcept nogil:
    """Write to the zeroed `codes` the category of `n_rows` rows, from `first_row` on.

    The code is i + 1 if only member i is set, 0 if all members are unset, and otherwise -1.
    """
    cdef const double* numbers
    cdef const int32_t* flags
    cdef double threshold
    cdef int64_t row
    cdef int index, column
    for index in range(n_members):
        column = members[index]
        if column < table.n_numeric:
            numbers, threshold = table.numbers[column] + first_row, redundancy.thresholds[column]
            for row in range(n_rows):
                codes[row] = update_one_hot_code(
                    codes[row], index + 1, numbers[row] > threshold, isnan(numbers[row]) != 0
                )
        else:
            flags = table.codes[column - table.n_numeric] + first_row
            for row in range(n_rows):
                codes[row] = update_one_hot_code(
                    codes[row], index + 1, flags[row] == 1, <uint32_t>flags[row] > 1
                )
    for row in range(n_rows):
        codes[row] = max(codes[row], -1)


cdef void build_column_maps(
    ExecutionContext* context, Arena* arena, Redundancy* redundancy
) noexcept nogil:
    """Derive the counts and the maps between input and reduced columns.

    The reduced table has the remaining numbers, the remaining categories, then the one-hot groups.
    """
    cdef int n_columns = redundancy.n_numeric + redundancy.n_categorical, count = 0, column, group
    redundancy.reduced_columns = <int32_t*>arena_calloc(context, arena, n_columns, sizeof(int32_t))
    redundancy.input_columns = <int32_t*>arena_calloc(context, arena, n_columns, sizeof(int32_t))
    if context.status:
        return
    redundancy.n_redundant = redundancy.n_reduced_numeric = 0
    for column in range(n_columns):
        redundancy.n_redundant += redundancy.kinds[column] != REDUNDANCY_NONE
        redundancy.reduced_columns[column] = -1
        if redundancy.groups[column] < 0 and redundancy.kinds[column] < REDUNDANCY_CATEGORY:
            redundancy.reduced_columns[column], redundancy.input_columns[count] = count, column
            redundancy.n_reduced_numeric += column < redundancy.n_numeric
            count += 1
    for column in range(n_columns):
        group = redundancy.groups[column]
        if group == column and redundancy.kinds[column] < REDUNDANCY_CATEGORY:
            redundancy.reduced_columns[column], redundancy.input_columns[count] = count, column
            count += 1
        elif group >= 0:
            redundancy.reduced_columns[column] = redundancy.reduced_columns[group]
    redundancy.n_reduced_categorical = count - redundancy.n_reduced_numeric


cdef void find_redundancy(
    ExecutionContext* context, Arena* arena, const Table* sample, Redundancy* out
) noexcept nogil:
    """Find the redundant columns of `sample`: distinct rows in content order, with row weights."""
    cdef void* checkpoint = context.scratch.last
    cdef int n_columns = sample.n_numeric + sample.n_categorical, column, group
    cdef int64_t max_masked_levels = 0
    cdef RedundancySearch search
    memset(out, 0, sizeof(Redundancy))
    out.n_numeric, out.n_categorical = sample.n_numeric, sample.n_categorical
    out.kinds = <int32_t*>arena_calloc(context, arena, n_columns, sizeof(int32_t))
    out.sources = <int32_t*>arena_calloc(context, arena, n_columns, sizeof(int32_t))
    out.groups = <int32_t*>arena_calloc(context, arena, n_columns, sizeof(int32_t))
    out.thresholds = <double*>arena_calloc(context, arena, sample.n_numeric, sizeof(double))
    if context.status:
        return
    for column in range(n_columns):
        out.sources[column] = out.groups[column] = -1
    init_redundancy_search(context, sample, out, &search)
    if not context.status:
        merge_one_hot_groups(&search, sample)
        remove_monotone_copies(&search)
        remove_bins(&search)
        remove_coarser_categories(&search)
        remove_linear_combinations(&search)
        for column in range(n_columns):
            max_masked_levels += search.views[column].n_observed_levels
        out.masked_levels = <MaskedLevel*>arena_calloc(
            context, arena, max_masked_levels, sizeof(MaskedLevel)
        )
        mask_repeated_levels(&search)
    for column in range(n_columns):
        group = out.groups[column]
        if group >= 0:
            out.kinds[column], out.sources[column] = out.kinds[group], out.sources[group]
    build_column_maps(context, arena, out)
    if arena != &context.scratch:
        arena_rewind(&context.scratch, checkpoint)


cdef void recode_rows(void* arguments, int64_t task, int _thread) noexcept nogil:
    cdef const RecodeArgs* args = <const RecodeArgs*>arguments
    cdef const Redundancy* redundancy = args.redundancy
    cdef int64_t first_row = task * ROWS_PER_TASK, row
    cdef int64_t n_rows = min(<int64_t>ROWS_PER_TASK, args.table.n_rows - first_row)
    cdef int32_t* codes = args.codes + first_row
    cdef MaskedLevel masked
    cdef int index
    if args.n_members:
        decode_one_hot(
            redundancy, args.table, args.members, args.n_members, first_row, n_rows, codes
        )
    else:
        memcpy(
            codes,
            args.table.codes[args.column - args.table.n_numeric] + first_row,
            n_rows * sizeof(int32_t),
        )
    for index in range(redundancy.n_masked_levels):
        masked = redundancy.masked_levels[index]
        for row in range(n_rows if masked.column == args.column else 0):
            codes[row] = -1 if codes[row] == masked.code else codes[row]


cdef void reduce_table(
    ExecutionContext* context,
    Arena* arena,
    const Redundancy* redundancy,
    const Table* table,
    Table* out,
) noexcept nogil:
    """Build the table that the model sees. It borrows the row weights and unchanged columns.

    A one-hot group of m members has m + 1 levels and the largest weight of its members. If
    `table.n_levels` or `table.column_weights` is NULL, the result's entries are undefined.
    """
    out[0] = table[0]
    if redundancy.n_redundant == 0:
        return
    cdef int n_columns = table.n_numeric + table.n_categorical, column, reduced, index
    out.n_numeric, out.n_categorical = (
        redundancy.n_reduced_numeric, redundancy.n_reduced_categorical
    )
    out.numbers = <double**>arena_calloc(context, arena, out.n_numeric + 1, sizeof(double*))
    out.codes = <int32_t**>arena_calloc(context, arena, out.n_categorical + 1, sizeof(int32_t*))
    out.n_levels = <int32_t*>arena_calloc(context, arena, out.n_categorical, sizeof(int32_t))
    out.column_weights = <double*>arena_calloc(context, arena, n_columns, sizeof(double))
    cdef int32_t* members = <int32_t*>arena_calloc(context, arena, n_columns, sizeof(int32_t))
    cdef RecodeArgs args = RecodeArgs(redundancy, table, 0, members, 0, NULL)
    if context.status:
        return
    for column in range(n_columns if table.column_weights != NULL else 0):
        reduced = redundancy.reduced_columns[column]
        if reduced >= 0:
            out.column_weights[reduced] = max(
                out.column_weights[reduced], table.column_weights[column]
            )
    for index in range(out.n_numeric):
        out.numbers[index] = table.numbers[redundancy.input_columns[index]]
    for index in range(out.n_categorical):
        args.column, args.n_members = redundancy.input_columns[out.n_numeric + index], 0
        if redundancy.groups[args.column] >= 0:
            for column in range(args.column, n_columns):
                if redundancy.groups[column] == args.column:
                    members[args.n_members] = column
                    args.n_members += 1
            out.n_levels[index] = args.n_members + 1
        else:
            out.codes[index] = table.codes[args.column - table.n_numeric]
            out.n_levels[index] = (
                table.n_levels[args.column - table.n_numeric] if table.n_levels != NULL else 0
            )
            if redundancy.kinds[args.column] == REDUNDANCY_NONE:
                continue
        out.codes[index] = args.codes = <int32_t*>arena_calloc(
            context, arena, table.n_rows, sizeof(int32_t)
        )
        run_parallel_for(
            context,
            "merging redundant columns",
            recode_rows,
            &args,
            ceil_div(table.n_rows, ROWS_PER_TASK),
            <double>WORK_PER_CELL * ROWS_PER_TASK * (args.n_members + 1),
        )


cdef void serialize_redundancy(
    ModelArchive* archive, Redundancy* redundancy, int n_numeric, int n_categorical
) noexcept nogil:
    """Save or load `redundancy`, for an input table with these column counts.

    The identity has no entries, so an archive without them loads as the identity.
    """
    cdef int n_columns = n_numeric + n_categorical, column, group
    if archive.is_loading:
        memset(redundancy, 0, sizeof(Redundancy))
        redundancy.n_numeric, redundancy.n_categorical = n_numeric, n_categorical
    if redundancy.n_redundant == 0 and find_entry(archive, "redundancy_kinds") == NULL:
        return
    serialize_array(
        archive, "redundancy_kinds", INT32, &redundancy.kinds, n_columns, 0, <int>REDUNDANCY_LINEAR
    )
    serialize_array(
        archive, "redundancy_sources", INT32, &redundancy.sources, n_columns, -1, n_columns - 1
    )
    serialize_array(
        archive, "redundancy_groups", INT32, &redundancy.groups, n_columns, -1, n_columns - 1
    )
    serialize_array(
        archive, "redundancy_thresholds", FLOAT64, &redundancy.thresholds, n_numeric, NAN, NAN
    )
    serialize_int(archive, "redundancy_n_masked_levels", &redundancy.n_masked_levels, 0, INT32_MAX)
    serialize_array(
        archive,
        "redundancy_masked_levels",
        INT32,
        &redundancy.masked_levels,
        2 * <int64_t>redundancy.n_masked_levels,
        0,
        INT32_MAX,
    )
    if not is_loaded(archive):
        return
    for column in range(n_columns):
        group = redundancy.groups[column]
        if (
            group > column
            or group >= 0 and redundancy.groups[group] != group
            or group >= 0 and redundancy.kinds[column] == REDUNDANCY_NONE
        ):
            set_invalid_argument(
                archive.context,
                "array 'redundancy_groups' has the invalid group %lld at index %lld",
                group,
                column,
            )
    build_column_maps(archive.context, archive.arena, redundancy)
