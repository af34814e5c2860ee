"""Hash rows by content, for sampling that does not depend on row order."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint8_t

from ampdc_c.core.data.deduplicate cimport sort_row_entries
from ampdc_c.core.data.validation cimport get_normalized_weights
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport SortEntry, make_sort_key


cdef enum:
    ROWS_PER_TASK = 2048

cdef struct HashArgs:
    const Table* table
    uint64_t* hashes


cdef void hash_chunk(void* args, int64_t chunk, int thread) noexcept nogil:
    cdef const Table* table = (<HashArgs*>args).table
    cdef uint64_t* hashes = (<HashArgs*>args).hashes
    cdef int64_t first = chunk * ROWS_PER_TASK, stop = min(first + ROWS_PER_TASK, table.n_rows), row
    cdef const double* numbers
    cdef const int32_t* codes
    cdef int column
    for row in range(first, stop):
        hashes[row] = 1
    for column in range(table.n_numeric):
        numbers = table.numbers[column]
        for row in range(first, stop):
            hashes[row] = mix_bits(mix_bits(hashes[row] + make_sort_key(numbers[row])))
    for column in range(table.n_categorical):
        codes = table.codes[column]
        for row in range(first, stop):
            hashes[row] = mix_bits(hashes[row] + <uint32_t>codes[row])


cdef void hash_rows(ExecutionContext* context, const Table* table, uint64_t* hashes) noexcept nogil:
    """Output `hashes` (n_rows,): a 64-bit hash of each row's cells."""
    cdef HashArgs args = HashArgs(table, hashes)
    cdef double work = 10.0 * <double>ROWS_PER_TASK * (table.n_numeric + table.n_categorical)
    run_parallel_for(
        context, "sampling", hash_chunk, &args, ceil_div(table.n_rows, ROWS_PER_TASK), work
    )


cdef int64_t group_labeled_rows(
    ExecutionContext* context,
    const Table* table,
    const int64_t* labels,
    int label_bits,
    RowGroups groups,
) noexcept nogil:
    """Group equal rows of positive weight, by label and then by hash; return the group count.

    Input `labels` (n_rows,), each under 1 << label_bits.
    """
    cdef uint64_t* hashes = <uint64_t*>groups.rows  # Read before the groups are written.
    cdef const double* weights = get_normalized_weights(context, table)
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(
        context, 2 * table.n_rows, sizeof(SortEntry)
    )
    cdef uint8_t* starts = <uint8_t*>scratch_calloc(context, table.n_rows + 1, sizeof(uint8_t))
    cdef Table no_columns = table[0]
    cdef int64_t n_entries = 0, count = 0, row, i
    no_columns.n_numeric = no_columns.n_categorical = 0
    hash_rows(context, table, hashes)
    for row in range(0 if context.status else table.n_rows):
        entries[n_entries] = SortEntry(
            (<uint64_t>labels[row] << (64 - label_bits)) | (hashes[row] >> label_bits), row
        )
        n_entries += weights == NULL or weights[row] > 0
    sort_row_entries(context, &no_columns, entries, starts, n_entries)
    for i in range(0 if context.status else n_entries):
        if starts[i]:
            groups.rows[count], groups.weights[count] = entries[i].item, 0
            groups.labels[count] = entries[i].key >> (64 - label_bits)
            count += 1
        groups.weights[count - 1] += 1 if weights == NULL else weights[entries[i].item]
    return count
