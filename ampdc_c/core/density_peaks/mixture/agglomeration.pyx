"""Merge mixture components greedily, each time the pair whose union loses the least likelihood."""

from libc.math cimport INFINITY

from ampdc_c.core.density_peaks.mixture.component cimport (
    MixtureState,
    compute_bic_penalty,
    compute_expected_nll,
    count_statistics,
    estimate_components,
    set_mixture_pointers,
    update_shared_parameters,
)
from ampdc_c.core.density_peaks.mixture.em cimport accumulate_statistics, remove_component, run_em
from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles
from ampdc_c.core.density_peaks.parameters cimport EM_TOLERANCE, MAX_EM_STEPS
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.parallel cimport choose_thread_count, run_parallel_for


cdef struct MergeArgs:
    const MixtureState* state
    int64_t stride  # Of `merged_nll`; the state's own stride shrinks.
    int64_t block_size
    float* merged_nll  # At [a, b], b < a: the NLL of the two components' rows as one component.
    float* blocks  # (threads, 2, block_size): statistics and parameters of the unions.


cdef void compute_merged_nll(
    const MergeArgs* args, int component, int count, int thread, float* out
) noexcept nogil:
    """Evaluate the first `count` components, each merged with `component` or, for -1, alone."""
    cdef const MixtureState* state = args.state
    cdef float* statistics = args.blocks + 2 * thread * args.block_size
    cdef Mixture unions = state.mixture
    cdef int64_t stride = unions.stride, row, k
    cdef float addend
    unions.nll_offsets = statistics + args.block_size
    set_mixture_pointers(&unions, unions.n_components)
    unions.n_components = count
    for row in range(count_statistics(state)):
        addend = state.statistics[row * stride + component] if component >= 0 else 0
        for k in range(count):
            statistics[row * stride + k] = state.statistics[row * stride + k] + addend
    estimate_components(state, statistics, &unions)
    compute_expected_nll(state, statistics, &unions, out)


cdef void compute_merged_row(void* task_args, int64_t component, int thread) noexcept nogil:
    cdef MergeArgs* args = <MergeArgs*>task_args
    compute_merged_nll(
        args, component, component, thread, args.merged_nll + component * args.stride
    )


cdef void compute_removal_nll(const EmState* em, float* out, float* weights) noexcept nogil:
    """Write the NLL of each component's rows under the background; `weights` is workspace."""
    cdef const SampleTiles* tiles = &em.state.tiles
    cdef int64_t row
    cdef int k
    for row in range(tiles.n_rows):
        k = em.labels[row]
        if k >= 0:
            out[k] += tiles.weights[row] * tiles.background_nll[row]
            weights[k] += tiles.weights[row]
    for k in range(em.state.mixture.n_components):
        out[k] *= em.state.statistics[k] / (weights[k] + <float>1e-9)


cdef void apply_merge(
    MergeArgs* args, MixtureState* state, int target, int source, float* workspace
) noexcept nogil:
    """Merge `source` into the earlier component `target`, or into the background for -1."""
    cdef int64_t stride = state.mixture.stride, row
    cdef int last = state.mixture.n_components - 1, k
    cdef float* merged_nll = args.merged_nll
    for row in range(count_statistics(state) if target >= 0 else 0):
        state.statistics[row * stride + target] += state.statistics[row * stride + source]
    remove_component(state, source)
    for k in range(last):
        merged_nll[max(k, source) * args.stride + min(k, source)] = (
            merged_nll[last * args.stride + k]
        )
    if target >= 0:
        compute_merged_nll(args, target, last, 0, workspace)
        for k in range(last):
            merged_nll[max(k, target) * args.stride + min(k, target)] = workspace[k]


cdef void merge_components(
    ExecutionContext* context, EmState* em, int min_components, bint stop_early
) noexcept nogil:
    """Merge until `min_components` remain.

    With `stop_early`, return for EM before a merge that loses over 0.4 BIC penalties, if it loses
    1.5 times as much as the previous one or `(initial_count - 16) // 5` merges are done. The path
    then includes each k at which the loss jumps.
    """
    cdef void* checkpoint = context.scratch.last
    cdef MixtureState* state = &em.state
    cdef int initial_count = state.mixture.n_components, count = initial_count, a, b, target, source
    cdef int64_t stride = state.mixture.stride, block_size = count_statistics(state) * stride
    cdef double work = 10.0 * count * count_statistics(state)
    cdef int n_threads = choose_thread_count(context, count, work)
    cdef MergeArgs args = MergeArgs(
        state,
        stride,
        block_size,
        <float*>scratch_calloc(context, (count + 3) * stride, sizeof(float)),
        <float*>scratch_calloc(context, 2 * n_threads * block_size, sizeof(float)),
    )
    if context.status:
        return
    cdef float* own_nll = args.merged_nll + count * stride
    cdef float* removal_nll = own_nll + stride
    cdef double penalty = compute_bic_penalty(state), loss, min_loss, previous_loss = 0
    compute_removal_nll(em, removal_nll, own_nll)
    update_shared_parameters(state)
    run_parallel_for(context, "merging", compute_merged_row, &args, count, work)
    compute_merged_nll(&args, -1, count, 0, own_nll)
    while count > min_components and not context.status:
        min_loss, target, source = INFINITY, 0, 1
        for a in range(count):
            if removal_nll[a] - own_nll[a] < min_loss:
                min_loss, target, source = removal_nll[a] - own_nll[a], -1, a
            for b in range(a):
                loss = args.merged_nll[a * stride + b] - own_nll[a] - own_nll[b]
                if loss < min_loss:
                    min_loss, target, source = loss, b, a
        if stop_early and count < initial_count and min_loss > 0.4 * penalty:
            if min_loss > 1.5 * previous_loss or initial_count - count >= (initial_count - 16) // 5:
                break
        if target >= 0:
            own_nll[target] = args.merged_nll[source * stride + target]
            removal_nll[target] += removal_nll[source]
        apply_merge(&args, state, target, source, removal_nll + stride)
        count, previous_loss = count - 1, min_loss
        own_nll[source], removal_nll[source] = own_nll[count], removal_nll[count]
    arena_rewind(&context.scratch, checkpoint)


cdef MergePath allocate_merge_path(
    ExecutionContext* context, int64_t n_rows, int capacity
) noexcept nogil:
    cdef MergePath path = MergePath(
        n_rows,
        capacity,
        <double*>scratch_calloc(context, capacity + 1, sizeof(double)),
        <uint8_t*>scratch_calloc(context, (capacity + 1) * n_rows, sizeof(uint8_t)),
    )
    cdef int k
    for k in range(0 if context.status else capacity + 1):
        path.log_likelihoods[k] = -INFINITY
    return path


cdef void extend_merge_path(
    ExecutionContext* context, EmState* em, int n_components, int max_listed, MergePath* path
) noexcept nogil:
    """Alternate EM and merging from the partition in `em.labels` down to one component.

    Every k up to `max_listed` is visited. A fit replaces the path's entry if it is likelier.
    """
    cdef int count = n_components
    if not context.status:
        accumulate_statistics(context, em, count)
    while not context.status:
        count = em.state.mixture.n_components
        run_em(context, em, min(<int>MAX_EM_STEPS, 2 + 64 // count), EM_TOLERANCE, True)
        count = em.state.mixture.n_components
        if em.log_likelihood > path.log_likelihoods[count]:
            path.log_likelihoods[count] = em.log_likelihood
            pack_labels(em.labels, path.n_rows, get_path_labels(path, count))
        if count == 1:
            return
        merge_components(context, em, min(count - 1, max(max_listed, count * 3 // 4)), True)
