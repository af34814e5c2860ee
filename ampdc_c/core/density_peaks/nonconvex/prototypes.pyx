"""Cover any partition with small spherical components, so that one predictor serves every shape.

A prototype averages a row with the two nearest rows of its cluster, so the model holds no row.
"""

from libc.math cimport INFINITY, log, sqrt
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from ampdc_c.core.density_peaks.mixture.component cimport allocate_mixture
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport get_row_categories, get_row_numbers
from ampdc_c.core.density_peaks.parameters cimport MAX_CATEGORIES, MAX_PROTOTYPES, MIN_VARIANCE
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE


cdef enum:
    SUPPORT = 3

# A weighted average of SUPPORT rows.
cdef struct Prototype:
    int32_t rows[SUPPORT]
    float weights[SUPPORT]

cdef struct Cover:
    const PrototypeInput* inputs
    float* distances  # (padded rows,): squared, to the prototype that was measured last.
    float* min_distances  # (padded rows,): to the nearest prototype.
    int32_t* nearest_labels
    uint8_t* is_used


cdef inline float get_prototype_number(
    const SampleTiles* tiles, const Prototype* prototype, int64_t column
) noexcept nogil:
    """Return the mean of the observed values; 0, the column's median, if there is none."""
    cdef float total = 0, weight = 0, value
    cdef int i
    for i in range(SUPPORT):
        value = get_row_numbers(tiles, prototype.rows[i])[column * TILE]
        if value == value:
            total += prototype.weights[i] * value
            weight += prototype.weights[i]
    return total / weight if weight > 0 else 0


cdef inline float get_missing_distance(
    const SampleTiles* tiles, const Prototype* prototype, int64_t column
) noexcept nogil:
    """Return the squared distance of a missing number; an observed one adds 1 if this is -1."""
    cdef float value = get_row_numbers(tiles, prototype.rows[0])[column * TILE]
    return 0 if prototype.weights[0] < 1 else 1 if value == value else -1


cdef void fill_mismatches(
    const SampleTiles* tiles, const Prototype* prototype, int64_t column, float* out
) noexcept nogil:
    """Write the fraction of the prototype that differs from each category of a column."""
    cdef const Preprocessor* preprocessor = tiles.preprocessor
    cdef int first = preprocessor.category_offsets[column], category, i
    cdef bint is_row = prototype.weights[0] == 1
    for i in range(preprocessor.category_offsets[column + 1] - first):
        out[i] = is_row or preprocessor.marginal_frequencies[first + i] > 0
    for i in range(SUPPORT):
        category = get_row_categories(tiles, prototype.rows[i])[column * TILE]
        if is_row or preprocessor.marginal_frequencies[category] > 0:
            out[category - first] -= prototype.weights[i]


cdef void compute_prototype_distances(Cover* cover, const Prototype* prototype) noexcept nogil:
    """Fill `cover.distances`. A mismatch counts 2, and a missing cell 0."""
    cdef const SampleTiles* tiles = cover.inputs.tiles
    cdef float mismatches[MAX_CATEGORIES + 2]
    cdef const float* numbers
    cdef const int32_t* categories
    cdef float* out
    cdef float weight, center, difference, missing
    cdef int64_t column, tile, first, i
    memset(cover.distances, 0, tiles.n_tiles * TILE * sizeof(float))
    for column in range(tiles.n_features):
        weight, center = cover.inputs.weights[column], get_prototype_number(
            tiles, prototype, column
        )
        missing = get_missing_distance(tiles, prototype, column)
        for tile in range(tiles.n_tiles if weight > 0 else 0):
            numbers, out = (
                get_row_numbers(tiles, tile * TILE) + column * TILE, cover.distances + tile * TILE
            )
            for i in range(TILE):
                difference = numbers[i] - center
                difference = difference * difference if difference == difference else missing
                out[i] += weight * (difference + (missing < 0))
    for column in range(tiles.preprocessor.n_categorical):
        weight, first = (
            2 * cover.inputs.weights[tiles.n_features + column],
            tiles.preprocessor.category_offsets[column],
        )
        fill_mismatches(tiles, prototype, column, mismatches)
        for tile in range(tiles.n_tiles if weight > 0 else 0):
            categories = get_row_categories(tiles, tile * TILE) + column * TILE
            for i in range(min(<int64_t>TILE, tiles.n_rows - tile * TILE)):
                cover.distances[tile * TILE + i] += weight * mismatches[categories[i] - first]


cdef Prototype add_prototype(Cover* cover, int32_t row) noexcept nogil:
    """Make the prototype of `row`, and update each row's nearest prototype."""
    cdef const int32_t* labels = cover.inputs.labels
    cdef int64_t n_rows = cover.inputs.tiles.n_rows, other
    cdef float nearest = INFINITY, second = INFINITY
    cdef Prototype prototype
    cdef int i
    for i in range(SUPPORT):
        prototype.rows[i] = row
        prototype.weights[i] = cover.inputs.smoothing / 2 if i else 1 - cover.inputs.smoothing
    compute_prototype_distances(cover, &prototype)
    for other in range(n_rows):
        if cover.distances[other] < second and other != row and labels[other] == labels[row]:
            second, prototype.rows[2] = cover.distances[other], other
            if second < nearest:
                nearest, second = second, nearest
                prototype.rows[1], prototype.rows[2] = prototype.rows[2], prototype.rows[1]
    compute_prototype_distances(cover, &prototype)
    cover.is_used[row] = True
    for other in range(n_rows):
        if cover.distances[other] < cover.min_distances[other]:
            cover.min_distances[other] = cover.distances[other]
            cover.nearest_labels[other] = labels[row]
    return prototype


cdef int32_t find_farthest_row(const Cover* cover, bint only_misclassified) noexcept nogil:
    """Return the unused, labeled row that is farthest from every prototype, or -1."""
    cdef const int32_t* labels = cover.inputs.labels
    cdef int32_t farthest = -1, row
    cdef float max_distance = 0
    for row in range(cover.inputs.tiles.n_rows):
        if cover.min_distances[row] > max_distance and labels[row] >= 0 and not cover.is_used[row]:
            if not only_misclassified or labels[row] != cover.nearest_labels[row]:
                farthest, max_distance = row, cover.min_distances[row]
    return farthest


cdef int select_prototypes(Cover* cover, Prototype* prototypes) noexcept nogil:
    """Take a row of each cluster, then Gonzalez's farthest rows, then Hart's misclassified ones."""
    cdef const PrototypeInput* inputs = cover.inputs
    cdef int64_t n_rows = inputs.tiles.n_rows, row
    cdef int n_covering = min(<int64_t>MAX_PROTOTYPES // 2, n_rows // 2), count
    for row in reversed(range(n_rows)):
        cover.min_distances[row] = INFINITY
        if inputs.labels[row] >= 0:
            prototypes[inputs.labels[row]].rows[0] = row
    for count in range(inputs.n_clusters + MAX_PROTOTYPES):
        row = prototypes[count].rows[0]
        if count >= inputs.n_clusters:
            row = find_farthest_row(cover, count >= n_covering)
        if row < 0:
            return count
        prototypes[count] = add_prototype(cover, row)
    return inputs.n_clusters + MAX_PROTOTYPES


cdef void write_prototype_component(
    const PrototypeInput* inputs,
    const Prototype* prototype,
    double variance,
    Mixture* mixture,
    int64_t k,
) noexcept nogil:
    cdef const int32_t* offsets = inputs.tiles.preprocessor.category_offsets
    cdef float mismatches[MAX_CATEGORIES + 2]
    cdef int64_t column, category, index
    cdef double scale
    for column in range(mixture.n_numeric):
        index, scale = column * mixture.stride + k, inputs.weights[column] / (2 * variance)
        mixture.means[index] = get_prototype_number(inputs.tiles, prototype, column)
        mixture.sqrt_half_precisions[index] = sqrt(scale)
        mixture.missing_nll[index] = scale * get_missing_distance(inputs.tiles, prototype, column)
        mixture.nll_offsets[k] -= min(0, mixture.missing_nll[index])
    for column in range(mixture.n_categorical):
        scale = inputs.weights[mixture.n_numeric + column] / variance
        fill_mismatches(inputs.tiles, prototype, column, mismatches)
        for category in range(offsets[column], offsets[column + 1]):
            mixture.category_nll[category * mixture.stride + k] = (
                mismatches[category - offsets[column]] * scale
            )


cdef int32_t* fit_prototype_classifier(
    ExecutionContext* context, Arena* arena, const PrototypeInput* inputs, Mixture* mixture
) noexcept nogil:
    """Allocate and fill `mixture`, and return each of its components' cluster."""
    cdef const SampleTiles* tiles = inputs.tiles
    cdef int64_t padded = tiles.n_tiles * TILE, row, k
    cdef Cover cover = Cover(
        inputs,
        <float*>scratch_calloc(context, padded, sizeof(float)),
        <float*>scratch_calloc(context, padded, sizeof(float)),
        <int32_t*>scratch_calloc(context, padded, sizeof(int32_t)),
        <uint8_t*>scratch_calloc(context, padded, sizeof(uint8_t)),
    )
    cdef Prototype* prototypes = <Prototype*>scratch_calloc(
        context, inputs.n_clusters + MAX_PROTOTYPES, sizeof(Prototype)
    )
    cdef double squares = 0, n_labeled = 1e-9
    if context.status:
        return NULL
    cdef int count = select_prototypes(&cover, prototypes)
    cdef int32_t* clusters = <int32_t*>arena_calloc(context, arena, count, sizeof(int32_t))
    allocate_mixture(context, arena, tiles.preprocessor, count, mixture)
    if context.status:
        return NULL
    for row in range(tiles.n_rows):
        if inputs.labels[row] >= 0:
            squares += cover.min_distances[row]
            n_labeled += 1
    cdef double variance = max(MIN_VARIANCE, 2 * squares / n_labeled)
    for k in range(mixture.stride):
        mixture.nll_offsets[k] = log(count) if k < count else INFINITY
    for k in range(count):
        write_prototype_component(inputs, &prototypes[k], variance, mixture, k)
        # A cluster with no row has its prototype on row 0, which may have no label.
        clusters[k] = max(0, inputs.labels[prototypes[k].rows[0]])
    return clusters
