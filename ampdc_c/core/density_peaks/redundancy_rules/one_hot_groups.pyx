"""One-hot groups: two-valued columns of which at most one is set in a row.

The members of a complete group, which covers every row, may be anywhere in the table. Those of an
incomplete (drop-first) group must be consecutive, since unrelated rare flags are often disjoint.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from ampdc_c.core.density_peaks.redundancy cimport REDUNDANCY_ONE_HOT, decode_one_hot
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_parameters cimport (
    MAX_COLUMN_DISTANCE,
    MAX_ERROR_RATIO,
    MAX_REDUNDANT_LEVELS,
    MIN_COVERAGE,
)
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport (
    ColumnView,
    approximate_log_factorial,
    count_bits,
    init_code_view,
    remove_column,
)
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.runtime.parallel cimport ceil_div


# Row bitsets of a two-valued column, or their union over a group.
cdef struct Indicator:
    uint64_t* set_rows
    uint64_t* missing_rows
    double set_weight

# The passes of the search, in order.
cdef enum GroupType:
    CONSECUTIVE_COMPLETE
    SCATTERED_COMPLETE
    CONSECUTIVE_INCOMPLETE

cdef struct GroupSearch:
    RedundancySearch* search
    int64_t n_words
    Indicator* indicators  # (n_columns,): `set_rows` is NULL unless the column is a candidate.
    Indicator group
    uint64_t* conflict_rows  # Several members are set.
    uint64_t* blank_rows  # All members are missing.
    int32_t* members
    int n_members


cdef uint64_t* allocate_bitset(GroupSearch* state) noexcept nogil:
    return <uint64_t*>scratch_calloc(state.search.context, state.n_words, sizeof(uint64_t))


cdef void init_indicator(
    GroupSearch* state, const ColumnView* view, Indicator* indicator
) noexcept nogil:
    cdef int64_t row
    indicator.set_rows, indicator.missing_rows = allocate_bitset(state), allocate_bitset(state)
    if state.search.context.status:
        return
    indicator.set_weight = view.level_weights[1]
    for row in range(state.search.n_rows):
        indicator.set_rows[row >> 6] |= <uint64_t>(view.codes[row] == 1) << (row & 63)
        indicator.missing_rows[row >> 6] |= <uint64_t>(view.codes[row] < 0) << (row & 63)


cdef inline double sum_word_weights(
    const GroupSearch* state, int64_t word, uint64_t rows
) noexcept nogil:
    """Return the weight of the `rows` of bitset word number `word`."""
    cdef double weight = 0
    while rows:
        weight += state.search.row_weights[64 * word + count_bits(~rows & (rows - 1))]
        rows &= rows - 1
    return weight


cdef bint exceeds_overlap(
    const GroupSearch* state, const uint64_t* first, const uint64_t* second, double limit
) noexcept nogil:
    """Return whether the rows in both bitsets have a weight above `limit`."""
    cdef double overlap = 0
    cdef int64_t word
    for word in range(state.n_words):
        overlap += sum_word_weights(state, word, first[word] & second[word])
        if overlap > limit:
            return True
    return False


cdef bint can_join(const GroupSearch* state, const Indicator* candidate) noexcept nogil:
    """Return whether `candidate` and the group are disjoint, and observed in each other's rows."""
    cdef const Indicator* group = &state.group
    cdef double error_limit = MAX_ERROR_RATIO * min(candidate.set_weight, group.set_weight)
    cdef double missing_fraction = 1 - MIN_COVERAGE
    return candidate.set_rows != NULL and not (
        exceeds_overlap(state, group.set_rows, candidate.set_rows, error_limit)
        or exceeds_overlap(
            state, group.set_rows, candidate.missing_rows, missing_fraction * group.set_weight
        )
        or exceeds_overlap(
            state, state.blank_rows, candidate.set_rows, missing_fraction * candidate.set_weight
        )
    )


cdef double add_member(GroupSearch* state, int column) noexcept nogil:
    """Add `column` to the group, and return the evidence that it avoids the earlier members.

    That is the negative log of a hypergeometric probability, over the rows without a missing value.
    """
    cdef const Indicator* member = &state.indicators[column]
    cdef Indicator* group = &state.group
    cdef int64_t row_count = state.search.n_rows, group_count = 0, member_count = 0, word
    cdef uint64_t complete_rows
    for word in range(state.n_words):
        group.missing_rows[word] |= member.missing_rows[word]
        complete_rows = ~group.missing_rows[word]
        row_count -= count_bits(group.missing_rows[word])
        group_count += count_bits(group.set_rows[word] & complete_rows)
        member_count += count_bits(member.set_rows[word] & ~group.set_rows[word] & complete_rows)
        state.conflict_rows[word] |= group.set_rows[word] & member.set_rows[word]
        state.blank_rows[word] &= member.missing_rows[word]
        group.set_rows[word] |= member.set_rows[word]
    group.set_weight += member.set_weight
    state.members[state.n_members] = column
    state.n_members += 1
    cdef double multiplicity = state.search.row_multiplicity
    return (
        approximate_log_factorial(multiplicity * row_count)
        - approximate_log_factorial(multiplicity * (row_count - group_count))
        - approximate_log_factorial(multiplicity * (row_count - member_count))
        + approximate_log_factorial(multiplicity * (row_count - group_count - member_count))
    )


cdef bint is_group_valid(const GroupSearch* state, GroupType group_type) noexcept nogil:
    """Return whether the group's category reproduces each member, and is of `group_type`."""
    cdef const RedundancySearch* search = state.search
    cdef const Indicator* member
    cdef const double* weights
    cdef double set_weight = 0, observed_weight = search.total_weight, error_limit
    cdef int64_t word
    cdef int index
    for word in range(state.n_words):
        set_weight += sum_word_weights(state, word, state.group.set_rows[word])
        observed_weight -= sum_word_weights(
            state, word, state.group.missing_rows[word] & ~state.group.set_rows[word]
        )
    for index in range(state.n_members):
        member = &state.indicators[state.members[index]]
        weights = search.views[state.members[index]].level_weights
        error_limit = MAX_ERROR_RATIO * member.set_weight
        if observed_weight < MIN_COVERAGE * (weights[0] + weights[1]):
            return False
        if exceeds_overlap(state, member.set_rows, state.conflict_rows, error_limit):
            return False
    if group_type == CONSECUTIVE_INCOMPLETE:
        return True
    return set_weight >= (1 - MAX_ERROR_RATIO) * observed_weight


cdef double collect_group(GroupSearch* state, int first, GroupType group_type) noexcept nogil:
    """Collect greedily the group that starts at column `first`; return its evidence, or 0."""
    cdef RedundancySearch* search = state.search
    cdef size_t size = state.n_words * sizeof(uint64_t)
    cdef int column
    memset(state.group.set_rows, 0, size)
    memset(state.group.missing_rows, 0, size)
    memset(state.conflict_rows, 0, size)
    memset(state.blank_rows, 0xFF, size)
    state.group.set_weight, state.n_members = 0, 0
    cdef double evidence = add_member(state, first)
    for column in range(first + 1, min(search.n_columns, first + MAX_COLUMN_DISTANCE + 1)):
        if state.n_members + 1 == MAX_REDUNDANT_LEVELS:
            break
        if can_join(state, &state.indicators[column]):
            evidence += add_member(state, column)
        elif group_type != SCATTERED_COMPLETE and (
            search.views[column].is_active or search.result.groups[column] >= 0
        ):
            break
    return evidence if evidence >= search.min_evidence and is_group_valid(state, group_type) else 0


cdef void merge_group(GroupSearch* state, const Table* sample) noexcept nogil:
    """Replace the view of the first member by the group's category, and deactivate the others."""
    cdef RedundancySearch* search = state.search
    cdef int first = state.members[0], index, column
    cdef ColumnView* view = &search.views[first]
    cdef int32_t* codes = <int32_t*>scratch_calloc(search.context, search.n_rows, sizeof(int32_t))
    if search.context.status:
        return
    for index in range(state.n_members):
        column = state.members[index]
        view.column_weight = max(view.column_weight, search.views[column].column_weight)
        remove_column(search, column, REDUNDANCY_ONE_HOT, first)
        search.result.groups[column] = first
        state.indicators[column].set_rows = NULL
    decode_one_hot(search.result, sample, state.members, state.n_members, 0, search.n_rows, codes)
    init_code_view(search, view, codes, state.n_members + 1)


cdef void merge_one_hot_groups(RedundancySearch* search, const Table* sample) noexcept nogil:
    cdef ExecutionContext* context = search.context
    cdef GroupSearch state
    cdef GroupType group_type
    cdef double evidence
    cdef int column, index
    state.search, state.n_words = search, ceil_div(search.n_rows, 64)
    state.indicators = <Indicator*>scratch_calloc(context, search.n_columns, sizeof(Indicator))
    state.members = <int32_t*>scratch_calloc(context, search.n_columns, sizeof(int32_t))
    state.group = Indicator(allocate_bitset(&state), allocate_bitset(&state), 0)
    state.conflict_rows, state.blank_rows = allocate_bitset(&state), allocate_bitset(&state)
    for column in range(0 if context.status else search.n_columns):
        if search.views[column].is_active and search.views[column].n_levels == 2:
            init_indicator(&state, &search.views[column], &state.indicators[column])
    for index in range(<int>CONSECUTIVE_INCOMPLETE + 1):
        group_type = <GroupType>index
        for column in range(search.n_columns):
            if context.status or state.indicators[column].set_rows == NULL:
                continue
            # An unrelated flag before a group can displace a member. The group that starts at the
            # second member then has more evidence, by a margin that exceeds rounding errors.
            evidence = collect_group(&state, column, group_type)
            if evidence and evidence + 1 >= collect_group(&state, state.members[1], group_type):
                collect_group(&state, column, group_type)
                merge_group(&state, sample)
