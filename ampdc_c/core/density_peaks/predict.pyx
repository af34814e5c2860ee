"""Apply a classifier to any number of rows."""

from libc.math cimport INFINITY, NAN, exp
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ampdc_c.core.density_peaks.gaussian_block cimport (
    GaussianWorkspace,
    add_gaussian_nll,
    allocate_gaussian_workspace,
)
from ampdc_c.core.density_peaks.mixture.kernels cimport MixtureKernels
from ampdc_c.core.density_peaks.outliers cimport ScoredTile, score_outliers
from ampdc_c.core.density_peaks.preprocessing cimport load_cells
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for


cdef enum:
    TILES_PER_TASK = 8

# One thread's memory for a tile.
cdef struct TileWorkspace:
    float* numbers
    float* masked_numbers
    int32_t* categories
    float* nll  # (TILE, stride)
    double* cluster_nll  # (n_clusters,)
    GaussianWorkspace gaussian

cdef struct ClassifyArgs:
    const MixtureKernels* kernels
    const Preprocessor* preprocessor
    const Classifier* classifier
    const Table* features
    PredictionBuffers out
    ExplanationBuffers explanations
    TileWorkspace* workspaces


cdef const float* mask_extreme_cells(
    const Classifier* classifier, int n_rows, TileWorkspace* workspace
) noexcept nogil:
    """Return the numbers with extreme cells made missing, in rows where they are at most half."""
    cdef int64_t n_numeric = classifier.mixture.n_numeric, column, i
    cdef int counts[TILE]
    cdef int n_used = 0, any_extreme = 0
    cdef float low, high, value
    memset(counts, 0, sizeof(counts))
    for column in range(n_numeric):
        low, high = classifier.bounds[2 * column], classifier.bounds[2 * column + 1]
        for i in range(n_rows):
            value = workspace.numbers[column * TILE + i]
            counts[i] += (value < low) | (value > high)
    for i in range(n_rows):
        any_extreme |= counts[i]
    if not any_extreme:
        return workspace.numbers
    for column in range(n_numeric + classifier.mixture.n_categorical):
        n_used += classifier.weights[column] > 0
    memcpy(workspace.masked_numbers, workspace.numbers, n_numeric * TILE * sizeof(float))
    for i in range(n_rows):
        for column in range(n_numeric if 0 < 2 * counts[i] <= n_used else 0):
            value = workspace.numbers[column * TILE + i]
            if value < classifier.bounds[2 * column] or value > classifier.bounds[2 * column + 1]:
                workspace.masked_numbers[column * TILE + i] = NAN
    return workspace.masked_numbers


cdef void compute_tile_nll_and_best(
    const ClassifyArgs* args,
    const float* numbers,
    int n_rows,
    TileWorkspace* workspace,
    float* min_nll,
    int32_t* best,
) noexcept nogil:
    cdef const GaussianBlock* block = &args.classifier.block
    cdef Mixture mixture = args.classifier.mixture
    cdef const float* nll
    cdef int i, k
    if block.n_columns:
        mixture.n_numeric, mixture.nll_offsets = 0, block.nll_offsets
    args.kernels.compute_component_nll(
        &mixture, numbers, workspace.categories, n_rows, workspace.nll, min_nll, best
    )
    if not block.n_columns:
        return
    add_gaussian_nll(
        args.kernels,
        args.preprocessor,
        block,
        numbers,
        workspace.categories,
        n_rows,
        &workspace.gaussian,
        workspace.nll,
    )
    for i in range(n_rows):
        nll = workspace.nll + i * mixture.stride
        best[i], min_nll[i] = 0, nll[0]
        for k in range(1, mixture.n_components):
            best[i] = k if nll[k] < min_nll[i] else best[i]
            min_nll[i] = min(nll[k], min_nll[i])


cdef void write_cluster_outputs(
    const ClassifyArgs* args, const float* nll, int32_t best, int64_t row, double* cluster_nll
) noexcept nogil:
    """A cluster counts by its likeliest component, so the label is always the most probable."""
    cdef const Classifier* classifier = args.classifier
    cdef int64_t n_clusters = classifier.n_clusters, k
    cdef double total = 0, excess
    for k in range(n_clusters):
        cluster_nll[k] = INFINITY
    for k in range(classifier.mixture.n_components):
        cluster_nll[classifier.clusters[k]] = min(
            cluster_nll[classifier.clusters[k]], <double>nll[k]
        )
    cluster_nll[classifier.clusters[best]] -= 1e-9  # Breaks a tie in favor of the label.
    if args.explanations.cluster_nll:
        memcpy(
            args.explanations.cluster_nll + row * n_clusters,
            cluster_nll,
            n_clusters * sizeof(double),
        )
    if args.out.probabilities:
        for k in range(n_clusters):
            excess = cluster_nll[k] - nll[best]
            cluster_nll[k] = exp(-excess) if excess < 11.5 else 0
            total += cluster_nll[k]
        for k in range(n_clusters):
            args.out.probabilities[row * n_clusters + k] = cluster_nll[k] / total


cdef void classify_tile(
    const ClassifyArgs* args, int64_t first, TileWorkspace* workspace
) noexcept nogil:
    cdef const Classifier* classifier = args.classifier
    cdef const Mixture* mixture = &classifier.mixture
    cdef int n_rows = min(<int64_t>TILE, args.features.n_rows - first), i
    cdef float min_nll[TILE]
    cdef int32_t best[TILE]
    load_cells(args.preprocessor, args.features, first, workspace.numbers, workspace.categories)
    cdef const float* numbers = mask_extreme_cells(classifier, n_rows, workspace)
    compute_tile_nll_and_best(args, numbers, n_rows, workspace, min_nll, best)
    for i in range(n_rows if args.out.labels else 0):
        args.out.labels[first + i] = classifier.clusters[best[i]]
    for i in range(n_rows if args.out.probabilities or args.explanations.cluster_nll else 0):
        write_cluster_outputs(
            args, workspace.nll + i * mixture.stride, best[i], first + i, workspace.cluster_nll
        )
    cdef ScoredTile tile = ScoredTile(
        n_rows,
        workspace.numbers,
        numbers,
        workspace.categories,
        &best[0],
        &min_nll[0],
        workspace.gaussian.squares,
    )
    cdef double* surprises = args.explanations.surprises
    if args.out.outlier_scores or surprises:
        score_outliers(
            args.preprocessor,
            mixture,
            &classifier.block,
            &classifier.outliers,
            &tile,
            args.out.outlier_scores + first if args.out.outlier_scores else NULL,
            surprises + first * (mixture.n_numeric + mixture.n_categorical) if surprises else NULL,
        )


cdef void classify_tiles(void* task_args, int64_t task, int thread) noexcept nogil:
    cdef ClassifyArgs* args = <ClassifyArgs*>task_args
    cdef int64_t n_tiles = ceil_div(args.features.n_rows, TILE), tile
    for tile in range(task * TILES_PER_TASK, min(n_tiles, (task + 1) * TILES_PER_TASK)):
        classify_tile(args, tile * TILE, &args.workspaces[thread])


cdef void classify_rows(
    ExecutionContext* context,
    const Preprocessor* preprocessor,
    const Classifier* classifier,
    const Table* features,
    PredictionBuffers out,
    ExplanationBuffers explanations,
) noexcept nogil:
    if context.status:
        return
    cdef void* checkpoint = context.scratch.last
    cdef const Mixture* mixture = &classifier.mixture
    cdef int64_t n_tasks = ceil_div(features.n_rows, TILES_PER_TASK * TILE), thread
    cdef double work = (mixture.n_components + 32.0) * (
        mixture.n_numeric + mixture.n_categorical + 2
    )
    work += <double>classifier.block.n_factors * classifier.block.n_columns**2
    work *= TILES_PER_TASK * TILE
    cdef int n_threads = choose_thread_count(context, n_tasks, work)
    cdef int64_t n_nll = min(<int64_t>TILE, features.n_rows + 7) * mixture.stride
    cdef TileWorkspace* workspaces = <TileWorkspace*>scratch_calloc(
        context, n_threads, sizeof(TileWorkspace)
    )
    cdef ClassifyArgs args = ClassifyArgs(
        &context.kernels.mixture, preprocessor, classifier, features, out, explanations, workspaces
    )
    for thread in range(0 if context.status else n_threads):
        workspaces[thread] = TileWorkspace(
            <float*>scratch_calloc(context, <int64_t>TILE * mixture.n_numeric, sizeof(float)),
            <float*>scratch_calloc(context, <int64_t>TILE * mixture.n_numeric, sizeof(float)),
            <int32_t*>scratch_calloc(
                context, <int64_t>TILE * mixture.n_categorical, sizeof(int32_t)
            ),
            <float*>scratch_calloc(context, n_nll, sizeof(float)),
            <double*>scratch_calloc(context, classifier.n_clusters, sizeof(double)),
            allocate_gaussian_workspace(context, &classifier.block),
        )
    run_parallel_for(context, "assigning", classify_tiles, &args, n_tasks, work)
    arena_rewind(&context.scratch, checkpoint)
