"""Select the one column that most likely determines a target, without reading all rows.

A pair is rejected by its signatures in a few instructions, or else after a few of the target's
probe rows. Consecutive probe rows differ in the target, so sparse columns are rejected as quickly
as dense ones. The caller verifies only the best sources, at a cost linear in the columns.
"""

from libc.math cimport NAN, isnan
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t

from ampdc_c.core.density_peaks.redundancy cimport (
    REDUNDANCY_BINS,
    REDUNDANCY_MONOTONE,
    REDUNDANCY_REPEATED_LEVEL,
)
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_parameters cimport (
    MAX_COLUMN_DISTANCE,
    MAX_REDUNDANT_LEVELS,
    MIN_ROWS_PER_LEVEL,
)
from ampdc_c.core.density_peaks.redundancy_rules.redundancy_search cimport (
    Signature,
    count_bits,
    get_view_value,
)


# A relation within MAX_ERROR_RATIO passes these limits with near certainty.
cdef enum:
    MAX_PROBES = 256
    VIOLATION_SLACK = 4  # Violations that are always allowed among the probe rows.
    PROBES_PER_VIOLATION = 16  # One more is allowed for each such number of probe rows.
    MAX_SIGNATURE_VIOLATIONS = 8
    REJECTED = MAX_PROBES + 1

cdef struct Probes:
    int count
    int32_t rows[MAX_PROBES]
    double values[MAX_PROBES]  # Of the target.


cdef void select_probes(
    const RedundancySearch* search, const ColumnView* target, Probes* probes
) noexcept nogil:
    cdef double previous = NAN, value
    cdef int64_t index
    cdef int count = 0
    for index in range(search.n_rows):
        value = get_view_value(target, search.scan_order[index])
        if value != previous and not isnan(value):
            probes.rows[count], probes.values[count] = search.scan_order[index], value
            previous = value
            count += 1
            if count == MAX_PROBES:
                break
    probes.count = count


cdef inline bint exceeds_limit(int n_violations, int index, int limit) noexcept nogil:
    return n_violations >= limit or n_violations > VIOLATION_SLACK + index // PROBES_PER_VIOLATION


cdef int count_order_violations(
    const Probes* probes, const ColumnView* source, int limit
) noexcept nogil:
    """Count the steps in which `source` does not move with the target, or against it."""
    cdef int n_steps = 0, n_concordant = 0, n_discordant = 0, n_violations = 0, index
    cdef double step
    for index in range(1, probes.count):
        step = source.numbers[probes.rows[index]] - source.numbers[probes.rows[index - 1]]
        step = step if probes.values[index] > probes.values[index - 1] else -step
        n_steps += not isnan(step)
        n_concordant += step > 0
        n_discordant += step < 0
        n_violations = n_steps - max(n_concordant, n_discordant)
        if exceeds_limit(n_violations, index, limit):
            return REJECTED
    return n_violations if 4 * n_steps >= probes.count else REJECTED


cdef int count_interval_violations(
    const Probes* probes, const ColumnView* source, int n_levels, int limit
) noexcept nogil:
    """Count the probe rows whose `source` value lies between two values of another level."""
    cdef double last_values[MAX_REDUNDANT_LEVELS]
    cdef double previous = NAN, value
    cdef int n_violations = 0, n_observed = 0, index, level
    for level in range(n_levels):
        last_values[level] = NAN
    for index in range(probes.count):
        level, value = <int>probes.values[index], source.numbers[probes.rows[index]]
        n_observed += not isnan(value)
        n_violations += (last_values[level] <= previous <= value) | (
            value <= previous <= last_values[level]
        )
        if exceeds_limit(n_violations, index, limit):
            return REJECTED
        last_values[level] = previous = value
    return n_violations if 2 * n_observed >= probes.count else REJECTED


cdef int count_mapping_violations(
    const Probes* probes, const ColumnView* source, bint is_single_level, int limit
) noexcept nogil:
    """Count the probe rows whose `source` level last occurred with another target value.

    With `is_single_level`, the rows with target value 1 must also have one source level.
    """
    cdef int16_t last_targets[MAX_REDUNDANT_LEVELS]
    cdef int n_violations = 0, n_observed = 0, last_level = -1, index, level, target
    for level in range(source.n_levels):
        last_targets[level] = -1
    for index in range(probes.count):
        level, target = source.codes[probes.rows[index]], <int>probes.values[index]
        if level < 0:
            continue
        n_observed += 1
        n_violations += (last_targets[level] >= 0) & (last_targets[level] != target)
        last_targets[level] = <int16_t>target
        if is_single_level and target == 1:
            n_violations += (last_level >= 0) & (last_level != level)
            last_level = level
        if exceeds_limit(n_violations, index, limit):
            return REJECTED
    return n_violations if 2 * n_observed >= probes.count else REJECTED


cdef inline bint is_candidate_source(
    const RedundancySearch* search,
    const ColumnView* source,
    const ColumnView* target,
    RedundancyKind kind,
) noexcept nogil:
    """Return whether `source` has the type that `kind` needs, and a compatible signature."""
    cdef Signature a = source.signature, b = target.signature
    cdef uint64_t concordant, discordant
    if not source.is_active or source.column_weight < target.column_weight:
        return False
    if (source.numbers != NULL) != (kind == REDUNDANCY_MONOTONE or kind == REDUNDANCY_BINS):
        return False
    if count_bits(a.equal & (b.greater | b.less)) > MAX_SIGNATURE_VIOLATIONS:
        return False
    if kind == REDUNDANCY_MONOTONE:
        concordant = a.greater & b.greater | a.less & b.less
        discordant = a.greater & b.less | a.less & b.greater
        return min(count_bits(concordant), count_bits(discordant)) <= MAX_SIGNATURE_VIOLATIONS
    return search.total_weight >= MIN_ROWS_PER_LEVEL * source.n_observed_levels


cdef int find_best_source(
    const RedundancySearch* search,
    int column,
    const ColumnView* target,
    RedundancyKind kind,
    int start,
) noexcept nogil:
    """Return the first source from `start` on with the minimum violation count of `kind`, or -1.

    `target` is the view of `column` or, for REDUNDANCY_REPEATED_LEVEL, the indicator of one of its
    levels; then only earlier columns are sources. A positive `start` resumes the search after a
    source failed verification, and accepts only a source without violations.
    """
    cdef bint is_single_level = kind == REDUNDANCY_REPEATED_LEVEL
    cdef int stop = column if is_single_level else min(
        search.n_columns, column + MAX_COLUMN_DISTANCE + 1
    )
    cdef int best_source = -1, limit = 1 if start else <int>REJECTED, index, n_violations
    cdef const ColumnView* source
    cdef Probes probes
    probes.count = 0
    for index in range(max(start, column - MAX_COLUMN_DISTANCE), stop):
        source = &search.views[index]
        if index == column or not is_candidate_source(search, source, target, kind):
            continue
        if probes.count == 0:
            select_probes(search, target, &probes)
        if kind == REDUNDANCY_MONOTONE:
            n_violations = count_order_violations(&probes, source, limit)
        elif kind == REDUNDANCY_BINS:
            n_violations = count_interval_violations(&probes, source, target.n_levels, limit)
        else:
            n_violations = count_mapping_violations(&probes, source, is_single_level, limit)
        if n_violations < limit:
            best_source, limit = index, n_violations
            if limit == 0:
                break
    return best_source
