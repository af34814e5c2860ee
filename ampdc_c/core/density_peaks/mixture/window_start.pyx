"""Find a start for the tied mixture that the decision graph would miss.

Clusters that differ along a direction of low variance are invisible to distances. In whitened
space that direction lies among a few principal components of similar variance, so k-means runs on
windows of consecutive components.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from ampdc_c.core.density_peaks.mixture.agglomeration cimport pack_labels, unpack_labels
from ampdc_c.core.density_peaks.mixture.component cimport MixtureState
from ampdc_c.core.density_peaks.mixture.em cimport (
    accumulate_statistics,
    estimate_e_step_work,
    init_serial_em,
    run_em,
)
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles, get_row_numbers
from ampdc_c.core.density_peaks.parameters cimport EM_TOLERANCE, WINDOW_COMPONENTS
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE
from ampdc_c.core.runtime.parallel cimport ceil_div, run_allocating_tasks
from ampdc_c.core.runtime.random cimport hash_to_uniform


cdef enum:
    WINDOW_STEPS = 6
    MAX_WINDOW_WIDTH = 16

cdef struct Window:
    MixtureState family  # Restricted to the window's components.
    double gain  # Output: the penalized gain over one Gaussian.
    uint8_t* labels  # Output.


cdef void seed_partition(EmState* em, int n_components, float* distances) noexcept nogil:
    """Label the rows by k-means++ seeds from a fixed random stream; `distances` is workspace."""
    cdef const SampleTiles* tiles = &em.state.tiles
    cdef const float* numbers
    cdef const float* center
    cdef float squares[TILE]
    cdef int64_t row = 0, tile, j
    cdef double remaining
    cdef int k, i
    for row in range(tiles.n_tiles * TILE):
        distances[row] = 1
    for k in range(n_components):
        remaining = 0
        for row in range(tiles.n_rows):
            remaining += tiles.weights[row] * distances[row]
        remaining *= hash_to_uniform(k)
        for row in range(tiles.n_rows):
            remaining -= tiles.weights[row] * distances[row]
            if remaining < 0:
                break
        center = get_row_numbers(tiles, row)
        for tile in range(tiles.n_tiles):
            numbers = get_row_numbers(tiles, tile * TILE)
            for i in range(TILE):
                squares[i] = 0
            for j in range(em.state.n_dimensions):
                for i in range(TILE):
                    squares[i] += (numbers[j * TILE + i] - center[j * TILE]) ** 2
            for i in range(TILE):
                if k == 0 or squares[i] < distances[tile * TILE + i]:
                    distances[tile * TILE + i], em.labels[tile * TILE + i] = squares[i], k


cdef void fit_window(ExecutionContext* context, void* windows, int64_t index) noexcept nogil:
    """Run k-means and then tied EM."""
    cdef Window* window = <Window*>windows + index
    cdef const SampleTiles* tiles = &window.family.tiles
    cdef float* distances = <float*>scratch_calloc(context, tiles.n_tiles * TILE, sizeof(float))
    cdef int width = window.family.n_dimensions
    cdef EmState em
    init_serial_em(context, &window.family, WINDOW_COMPONENTS, &em)
    if context.status:
        return
    seed_partition(&em, WINDOW_COMPONENTS, distances)
    accumulate_statistics(context, &em, WINDOW_COMPONENTS)
    em.state.fixed_precision = 20
    run_em(context, &em, WINDOW_STEPS, EM_TOLERANCE, False)
    em.state.fixed_precision = 0
    run_em(context, &em, WINDOW_STEPS, EM_TOLERANCE, False)
    window.gain = em.log_likelihood + 0.5 * tiles.effective_size * width
    window.gain -= 2 * WINDOW_COMPONENTS * width
    pack_labels(em.labels, tiles.n_rows, window.labels)


cdef int list_windows(const MixtureState* state, Window* windows) noexcept nogil:
    """Output `windows` (n_dimensions + 4,), narrowest first, and return their number."""
    cdef int d = state.n_dimensions, width = 1, count = 0, n_windows, i
    cdef MixtureState* family
    while width < d:
        # Narrow windows lie at the two ends, wider ones overlap by half, and the last is all.
        width = min(d, 2 * width) if width < MAX_WINDOW_WIDTH else d
        n_windows = 1 if width == d else 2
        if MAX_WINDOW_WIDTH // 2 <= width < d:
            n_windows = ceil_div(2 * d, width) - 1
        for i in range(n_windows):
            family = &windows[count + i].family
            family[0] = state[0]
            family.tiles.numbers += i * (d - width) // max(1, n_windows - 1) * TILE
            family.n_dimensions = family.mixture.n_linear = width
            family.n_categories = family.mixture.n_categorical = 0
        count += n_windows
    return count


cdef int find_window_start(ExecutionContext* context, EmState* em) noexcept nogil:
    """Write the best window's partition to `em.labels`, and return its number of components."""
    cdef int64_t n_rows = em.state.tiles.n_rows
    cdef Window* windows = <Window*>scratch_calloc(
        context, em.state.n_dimensions + 4, sizeof(Window)
    )
    cdef int count = 0 if context.status else list_windows(&em.state, windows), i
    cdef double best = -INFINITY, work = 0
    for i in range(count):
        windows[i].labels = <uint8_t*>scratch_calloc(context, n_rows, sizeof(uint8_t))
        work += 2 * WINDOW_STEPS * estimate_e_step_work(&windows[i].family, WINDOW_COMPONENTS)
    run_allocating_tasks(context, "windows", fit_window, windows, count, work / max(1, count))
    for i in range(0 if context.status else count):
        if windows[i].gain > best:
            best = windows[i].gain
            unpack_labels(windows[i].labels, n_rows, em.labels)
    return WINDOW_COMPONENTS
