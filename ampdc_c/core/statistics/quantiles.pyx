"""Exact weighted quantiles of one column in every cluster at once.

A histogram by bin and cluster locates each quantile. Only the rows of those cells are sorted, and
one pass over their bins then ranks the quantiles in the whole table. The bins depend on row order,
but affect only the running time, not the result.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint16_t, uint8_t
from libc.string cimport memcpy, memset

from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.radix_sort cimport SortEntry, make_sort_key, sort_entries


cdef enum:
    MAX_PROBES = 255
    MAX_POSITION = 256  # In units of the distance from `origin` to the median.
    MAX_BINS = 2048
    MAX_SLOTS = 8192
    ROWS_PER_CELL = 2
    FLOAT_ONE = 0x3F800000
    CHUNK = 1024

cdef struct Range:
    double low
    double high

# Bins are uniform from `origin` to the median, and then double in width with each octave. Each bin
# after the first is divided into 1 << slot_bits slots.
cdef struct Histogram:
    double origin
    double scale_factor
    int shift
    int slot_bits
    int n_bins  # Missing numbers go to one more.
    uint16_t* slot_of_row  # (n_rows,)
    Range* ranges  # (n_bins + 1,)
    double* weights  # (n_bins + 1, n_clusters)

# One cluster in a scan of the bins.
cdef struct Progress:
    double cumulative
    double target  # Of quantile `q`, which is the next to be reached.
    int q

# The quantiles whose bin holds more than one value. Quantile q of a cluster has the index
# cluster * N_QUANTILES + q.
cdef struct Unresolved:
    int64_t count
    int32_t* bins  # By quantile index: its bin, or -1 if it is resolved.
    uint8_t* is_cell_selected  # (n_bins, n_clusters): whether the cell's rows must be sorted.
    uint8_t* is_bin_selected  # (n_bins + 1,)
    int64_t n_rows
    int32_t* rows  # The rows of the selected bins.


cdef void fit_bin_edges(Grouping rows, const double* values, Histogram* histogram) noexcept nogil:
    cdef SortEntry probes[2 * MAX_PROBES]
    cdef int64_t row = 0, step = rows.n_rows // min(<int64_t>MAX_PROBES, rows.n_rows // 32 + 1) + 1
    cdef int count = 0, first
    cdef int32_t span
    cdef float position = 2
    while row < rows.n_rows:
        probes[count] = SortEntry(make_sort_key(values[row]), row)
        count += values[row] == values[row]
        row += step
    sort_entries(probes, probes + MAX_PROBES, count)
    first = count // 64
    histogram.origin = values[probes[first].item] if count else 0
    while first < count and values[probes[first].item] == histogram.origin:
        first += 1
    histogram.scale_factor = 1
    if first < count:
        histogram.scale_factor /= values[probes[(first + count) // 2].item] - histogram.origin
        histogram.scale_factor = min(max(histogram.scale_factor, 1e-308), 1e308)
        position = <float>min(
            <double>MAX_POSITION,
            1 + (values[probes[count - 1].item] - histogram.origin) * histogram.scale_factor,
        )
    memcpy(&span, &position, sizeof(float))
    span -= FLOAT_ONE
    cdef int64_t max_bins = min(
        <int64_t>MAX_BINS, rows.n_rows // (ROWS_PER_CELL * rows.n_clusters) + 1
    )
    histogram.shift = 0
    while span >> histogram.shift > max_bins:
        histogram.shift += 1
    # Further bins hold the values up to `origin`, the greatest probe, and the values beyond it.
    histogram.n_bins = (span >> histogram.shift) + 3
    histogram.slot_bits = 0
    while histogram.slot_bits < histogram.shift and (
        histogram.n_bins << (histogram.slot_bits + 1) <= min(<int64_t>MAX_SLOTS, rows.n_rows // 2)
    ):
        histogram.slot_bits += 1


cdef inline int get_bin(const Histogram* histogram, int slot) noexcept nogil:
    return (slot + (1 << histogram.slot_bits) - 1) >> histogram.slot_bits


cdef void find_slots(
    Histogram histogram, const double* values, int count, uint16_t* slots
) noexcept nogil:
    cdef int shift = histogram.shift - histogram.slot_bits
    cdef int32_t round_up = (1 << shift) - 1 - FLOAT_ONE
    cdef int32_t bits = ((histogram.n_bins - 1) << histogram.shift) + FLOAT_ONE
    cdef float position, max_position, missing_position
    cdef int i
    # A positive float's bits are monotonic, so clamping the float clamps the bin.
    memcpy(&max_position, &bits, sizeof(float))
    bits += 1
    memcpy(&missing_position, &bits, sizeof(float))
    for i in range(count):
        position = <float>((values[i] - histogram.origin) * histogram.scale_factor) + <float>1
        position = 1 if position < <float>1 else position
        position = max_position if position > max_position else position
        position = position if position < missing_position else missing_position
        memcpy(&bits, &position, sizeof(float))
        slots[i] = (bits + round_up) >> shift


cdef void fill_bins(Grouping rows, const double* values, Histogram histogram) noexcept nogil:
    cdef int64_t first = 0, stop, row, bin_index
    cdef Range* bounds
    cdef double value
    for bin_index in range(histogram.n_bins):
        histogram.ranges[bin_index] = Range(INFINITY, -INFINITY)
    while first < rows.n_rows:
        stop = min(first + CHUNK, rows.n_rows)
        find_slots(histogram, values + first, stop - first, histogram.slot_of_row + first)
        for row in range(first, stop):
            bin_index, value = get_bin(&histogram, histogram.slot_of_row[row]), values[row]
            bounds = &histogram.ranges[bin_index]
            bounds.low, bounds.high = min(value, bounds.low), max(value, bounds.high)
            histogram.weights[bin_index * rows.n_clusters + rows.labels[row]] += get_weight(
                rows, row
            )
        first = stop


cdef inline double get_target(const NumberProfile* profile, int q) noexcept nogil:
    """Return ten times the cumulative weight of decile 1, 5 or 9, for a `q` of 0, 1 or 2."""
    return (1 + 4 * q) * profile.observed_weight if q < N_QUANTILES else INFINITY


cdef void mark_unresolved(
    Unresolved* unresolved,
    int64_t n_clusters,
    int64_t bin_index,
    int64_t cluster,
    int q,
    NumberProfile* profile,
) noexcept nogil:
    """Rewind a quantile to the start of its bin, and select the cells that determine it."""
    cdef uint8_t* cells = unresolved.is_cell_selected + bin_index * n_clusters
    profile.quantiles[q].value = NAN
    profile.quantiles[q].cumulative = profile.quantiles[q].below
    unresolved.count += 1
    unresolved.bins[cluster * N_QUANTILES + q] = bin_index
    unresolved.is_bin_selected[bin_index] = True
    if cluster < n_clusters:
        cells[cluster] = True
    else:
        memset(cells, True, n_clusters)


cdef void locate_quantiles(
    int64_t n_clusters,
    Histogram histogram,
    Progress* progress,
    NumberProfile* profiles,
    Unresolved* unresolved,
) noexcept nogil:
    """Fill `profiles` as if each bin held one value, and mark the quantiles for which it does not.

    `progress` (n_clusters + 1,) is zeroed workspace.
    """
    cdef const double* weights
    cdef double weight, bin_weight, table_below
    cdef int64_t bin_index, cluster
    cdef Progress* state
    cdef Range bounds
    for cluster in range(n_clusters + 1):
        progress[cluster].target = get_target(&profiles[cluster], 0) or INFINITY
    for bin_index in range(histogram.n_bins):
        bounds, weights = histogram.ranges[bin_index], histogram.weights + bin_index * n_clusters
        if bounds.low > bounds.high:
            continue
        bin_weight, table_below = 0, progress[n_clusters].cumulative
        for cluster in range(n_clusters):
            bin_weight += weights[cluster]
        for cluster in range(n_clusters + 1):
            state = &progress[cluster]
            weight = weights[cluster] if cluster < n_clusters else bin_weight
            while 10 * (state.cumulative + weight) >= state.target:
                profiles[cluster].quantiles[state.q] = Quantile(
                    bounds.low + 0.0,
                    state.cumulative,
                    state.cumulative + weight,
                    table_below,
                    table_below + bin_weight,
                )
                if bounds.low < bounds.high:
                    mark_unresolved(
                        unresolved, n_clusters, bin_index, cluster, state.q, &profiles[cluster]
                    )
                state.q += 1
                state.target = get_target(&profiles[cluster], state.q)
            state.cumulative += weight


cdef void advance_quantiles(
    const int32_t* bins, int bin_index, double value, double weight, NumberProfile* profile
) noexcept nogil:
    """Add the next row, by ascending value, to the quantiles that `bins` locates in its bin."""
    cdef Quantile* quantile
    cdef int q
    for q in range(N_QUANTILES):
        if bins[q] != bin_index:
            continue
        quantile = &profile.quantiles[q]
        if value != quantile.value and 10 * quantile.cumulative < get_target(profile, q):
            quantile.value, quantile.below = value + 0.0, quantile.cumulative
        if value == quantile.value:
            quantile.cumulative += weight


cdef void resolve_values(
    ExecutionContext* context,
    Grouping rows,
    const double* values,
    Histogram histogram,
    Unresolved unresolved,
    NumberProfile* profiles,
) noexcept nogil:
    """Find the value of each unresolved quantile, and its rank in its own cluster."""
    cdef int32_t* selected = <int32_t*>scratch_calloc(
        context, unresolved.n_rows + 1, sizeof(int32_t)
    )
    cdef int64_t k = rows.n_clusters, count = 0, row, cluster, i
    for i in range(0 if context.status else unresolved.n_rows):
        row = selected[count] = unresolved.rows[i]
        count += unresolved.is_cell_selected[
            get_bin(&histogram, histogram.slot_of_row[row]) * k + rows.labels[row]
        ]
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(context, 2 * count, sizeof(SortEntry))
    if context.status:
        return
    for i in range(count):
        entries[i] = SortEntry(make_sort_key(values[selected[i]]), selected[i])
    sort_entries(entries, entries + count, count)
    for i in range(2 * count):  # Each row advances its cluster, and then the whole table.
        row = entries[i // 2].item
        cluster = k if i % 2 else rows.labels[row]
        advance_quantiles(
            unresolved.bins + cluster * N_QUANTILES,
            get_bin(&histogram, histogram.slot_of_row[row]),
            values[row],
            get_weight(rows, row),
            &profiles[cluster],
        )


cdef inline Quantile* get_quantile(NumberProfile* profiles, int64_t index) noexcept nogil:
    return &profiles[index // N_QUANTILES].quantiles[index % N_QUANTILES]


cdef void resolve_table_ranks(
    ExecutionContext* context,
    Grouping rows,
    const double* values,
    Histogram histogram,
    Unresolved unresolved,
    NumberProfile* profiles,
) noexcept nogil:
    """Find the rank in the whole table of each unresolved quantile, whose value is known.

    Only the rows in a quantile's own slot are compared with it. `unresolved.rows` is consumed.
    """
    cdef int64_t n_quantiles = unresolved.count, count = 0, row, index, half, i
    cdef int n_slots = histogram.n_bins << histogram.slot_bits, slot
    cdef SortEntry* order = <SortEntry*>scratch_calloc(context, 2 * n_quantiles, sizeof(SortEntry))
    # By position in `order`: the value, its slot, and the weights of that slot's rows that are
    # between it and the previous value, or equal to it.
    cdef double* thresholds = <double*>scratch_calloc(context, n_quantiles, sizeof(double))
    cdef uint16_t* slots = <uint16_t*>scratch_calloc(context, n_quantiles, sizeof(uint16_t))
    cdef double* weights = <double*>scratch_calloc(context, 2 * n_quantiles, sizeof(double))
    # By slot: its first position in `order`, and the weight of the previous slots of its bin.
    cdef int32_t* starts = <int32_t*>scratch_calloc(context, n_slots + 1, sizeof(int32_t))
    cdef double* offsets = <double*>scratch_calloc(context, n_slots, sizeof(double))
    if context.status:
        return
    for index in range((rows.n_clusters + 1) * N_QUANTILES):
        if unresolved.bins[index] >= 0:
            order[count] = SortEntry(make_sort_key(get_quantile(profiles, index).value), index)
            count += 1
    sort_entries(order, order + n_quantiles, n_quantiles)
    for i in range(n_quantiles):
        thresholds[i] = get_quantile(profiles, order[i].item).value
    find_slots(histogram, thresholds, n_quantiles, slots)
    for i in range(n_quantiles):
        starts[slots[i] + 1] += 1

    cdef int64_t n_compared = 0
    for i in range(unresolved.n_rows):
        row = unresolved.rows[n_compared] = unresolved.rows[i]
        slot = histogram.slot_of_row[row]
        offsets[slot] += get_weight(rows, row)
        n_compared += starts[slot + 1] > 0
    cdef double value, below = 0, cumulative = 0
    for slot in range(n_slots):
        starts[slot + 1] += starts[slot]
        if (slot - 1) & ((1 << histogram.slot_bits) - 1) == 0:
            cumulative = 0
        offsets[slot], cumulative = cumulative, cumulative + offsets[slot]

    for i in range(n_compared):
        row = unresolved.rows[i]
        value, index = values[row], starts[histogram.slot_of_row[row]]
        count = starts[histogram.slot_of_row[row] + 1] - index
        while count > 1:  # Find the first threshold >= value, or else the slot's last.
            half = count >> 1
            index += half * (thresholds[index + half - 1] < value)
            count -= half
        weights[2 * index + (value == thresholds[index])] += get_weight(rows, row) * (
            value <= thresholds[index]
        )

    cdef Quantile* quantile
    for i in range(n_quantiles):
        quantile = get_quantile(profiles, order[i].item)
        if i == starts[slots[i]]:
            cumulative = quantile.table_below + offsets[slots[i]]
        if i == 0 or thresholds[i] != thresholds[i - 1]:
            below = cumulative + weights[2 * i]
            cumulative = below + weights[2 * i + 1]
        quantile.table_below, quantile.table_cumulative = below, cumulative


cdef void profile_numbers(
    ExecutionContext* context, Grouping rows, const double* values, NumberProfile* profiles
) noexcept nogil:
    """Input `values` (n_rows,). Output `profiles` (n_clusters + 1,), zeroed by the caller.

    The q-quantile is the smallest value whose cumulative weight is at least q of the total.
    """
    cdef Histogram histogram
    fit_bin_edges(rows, values, &histogram)
    cdef int64_t k = rows.n_clusters, n_bins = histogram.n_bins, cluster, bin_index, row, count = 0
    histogram.slot_of_row = <uint16_t*>scratch_calloc(context, rows.n_rows, sizeof(uint16_t))
    histogram.ranges = <Range*>scratch_calloc(context, n_bins + 1, sizeof(Range))
    histogram.weights = <double*>scratch_calloc(context, (n_bins + 1) * k, sizeof(double))
    cdef double* totals = <double*>scratch_calloc(context, k, sizeof(double))
    cdef Progress* progress = <Progress*>scratch_calloc(context, k + 1, sizeof(Progress))
    cdef Unresolved unresolved = Unresolved(
        0,
        <int32_t*>scratch_calloc(context, (k + 1) * N_QUANTILES, sizeof(int32_t)),
        <uint8_t*>scratch_calloc(context, n_bins * k, sizeof(uint8_t)),
        <uint8_t*>scratch_calloc(context, n_bins + 1, sizeof(uint8_t)),
        0,
        NULL,
    )
    if context.status:
        return
    memset(unresolved.bins, -1, (k + 1) * N_QUANTILES * sizeof(int32_t))
    fill_bins(rows, values, histogram)
    for bin_index in range(n_bins):
        if histogram.ranges[bin_index].low > histogram.ranges[bin_index].high:
            continue
        for cluster in range(k):
            totals[cluster] += histogram.weights[bin_index * k + cluster]
    for cluster in range(k):
        profiles[cluster].observed_weight = totals[cluster]
        profiles[k].observed_weight += totals[cluster]
    locate_quantiles(k, histogram, progress, profiles, &unresolved)
    if unresolved.count == 0:
        return

    cdef int32_t* selected = <int32_t*>scratch_calloc(context, rows.n_rows, sizeof(int32_t))
    for row in range(0 if context.status else rows.n_rows):
        selected[count] = row
        count += unresolved.is_bin_selected[get_bin(&histogram, histogram.slot_of_row[row])]
    unresolved.n_rows, unresolved.rows = count, selected
    resolve_values(context, rows, values, histogram, unresolved, profiles)
    resolve_table_ranks(context, rows, values, histogram, unresolved, profiles)
