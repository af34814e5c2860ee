"""Order points as the leaves of a k-d tree, so that a search can skip most groups."""

from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport take_rows
from ampdc_c.core.distance.metric cimport scale_or_impute
from ampdc_c.core.distance.tiles cimport make_points
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport EUCLIDEAN, GROUP, TILE
from ampdc_c.core.runtime.parallel cimport run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport SortEntry, make_sort_key, sort_entries


cdef enum:
    PAIRS = 24  # Sampled to find a branch's widest column.
    BRANCHES = 64  # The top levels are split in parallel, one level at a time, into this many.

cdef struct Tree:
    const FittedMetric* metric
    const Table* table
    SortEntry* entries  # The rows in their order so far, and as many entries of workspace.
    int64_t edges[BRANCHES + 1]
    int width  # How many of the final branches each branch of this level spans.


cdef inline float get_scaled_number(const Tree* tree, int column, int64_t index) noexcept nogil:
    return scale_or_impute(
        &tree.metric.scales[column], tree.table.numbers[column][tree.entries[index].item]
    )


cdef inline int32_t get_code(const Tree* tree, int column, int64_t index) noexcept nogil:
    return tree.table.codes[column][tree.entries[index].item]


cdef int find_widest_column(const Tree* tree, int64_t first, int64_t count) noexcept nogil:
    """Return the column that adds most to the distances in a branch; numeric ones come first."""
    cdef int n_numeric = tree.metric.n_numeric, widest = 0, column, i
    cdef int64_t left[PAIRS]
    cdef int64_t right[PAIRS]
    cdef double max_total = 0, total, difference
    for i in range(PAIRS):
        left[i] = first + i * count // PAIRS
        right[i] = first + (i * 40503 + 21001) % 65536 * count // 65536
    for column in range(n_numeric + tree.metric.n_categorical):
        total = 0
        if column < n_numeric:
            for i in range(PAIRS):
                difference = get_scaled_number(tree, column, left[i]) - get_scaled_number(
                    tree, column, right[i]
                )
                total += difference * difference
        else:
            difference = tree.metric.mismatch[column - n_numeric]
            for i in range(PAIRS):
                total += (
                    get_code(tree, column - n_numeric, left[i])
                    != get_code(tree, column - n_numeric, right[i])
                )
            # Mismatches do not saturate, and queries with equal codes share their computation.
            total *= difference if tree.metric.kind == EUCLIDEAN else 40 * difference * difference
        if total > max_total:
            max_total, widest = total, column
    return widest


cdef int64_t split_node(Tree* tree, int64_t first, int64_t stop) noexcept nogil:
    """Sort a branch by its widest column and return the split index; `stop` for a leaf."""
    cdef int64_t count = stop - first, middle = (first + stop + GROUP) // (2 * GROUP) * GROUP, i
    if not first < middle < stop:
        return stop
    cdef int column = find_widest_column(tree, first, count), n_numeric = tree.metric.n_numeric
    cdef SortEntry* entries = tree.entries
    for i in range(first, stop):
        if column < n_numeric:
            entries[i].key = make_sort_key(get_scaled_number(tree, column, i))
        else:
            entries[i].key = get_code(tree, column - n_numeric, i) + 1
    sort_entries(entries + first, entries + tree.table.n_rows + first, count)
    # Equal values stay together, unless that would leave one side nearly empty.
    for i in range(min(middle - first, stop - middle) * 15 // 16):
        if entries[middle + i].key != entries[middle + i - 1].key:
            return middle + i
        if entries[middle - i].key != entries[middle - i - 1].key:
            return middle - i
    return middle


cdef void split_branch(void* args, int64_t branch, int thread) noexcept nogil:
    cdef Tree* tree = <Tree*>args
    cdef int64_t* edges = &tree.edges[branch * tree.width]
    edges[tree.width // 2] = split_node(tree, edges[0], edges[tree.width])


cdef void split_recursively(Tree* tree, int64_t first, int64_t stop) noexcept nogil:
    cdef int64_t middle = split_node(tree, first, stop)
    if middle < stop:
        split_recursively(tree, first, middle)
        split_recursively(tree, middle, stop)


cdef void finish_branch(void* args, int64_t branch, int thread) noexcept nogil:
    cdef Tree* tree = <Tree*>args
    split_recursively(tree, tree.edges[branch], tree.edges[branch + 1])


cdef void make_kd_ordered_points(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* table,
    Points* points,
) noexcept nogil:
    """As make_points, but with near rows adjacent. `points.indices` maps back to `table`."""
    cdef int64_t n_rows = table.n_rows, i
    if n_rows <= 2 * TILE:
        make_points(context, arena, metric, table, points)
        return
    cdef void* checkpoint = context.scratch.last
    cdef int64_t* rows = <int64_t*>scratch_calloc(context, n_rows, sizeof(int64_t))
    cdef double work = 200.0 * n_rows / BRANCHES
    cdef Table ordered
    cdef Tree tree
    tree.metric, tree.table, tree.width = metric, table, BRANCHES
    tree.entries = <SortEntry*>scratch_calloc(context, 2 * n_rows, sizeof(SortEntry))
    tree.edges[0], tree.edges[<int>BRANCHES] = 0, n_rows
    if context.status:
        return
    for i in range(n_rows):
        tree.entries[i].item = i
    while tree.width > 1:
        run_parallel_for(
            context, "arranging", split_branch, &tree, BRANCHES // tree.width, work * tree.width
        )
        tree.width //= 2
    run_parallel_for(context, "arranging", finish_branch, &tree, BRANCHES, 8 * work)
    for i in range(n_rows):
        rows[i] = tree.entries[i].item
    take_rows(context, &context.scratch, table, rows, n_rows, &ordered)
    make_points(context, arena, metric, &ordered, points)
    for i in range(0 if context.status else n_rows):
        points.indices[i] = rows[i]
    if arena != &context.scratch:
        arena_rewind(&context.scratch, checkpoint)
