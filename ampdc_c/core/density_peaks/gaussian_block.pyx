"""Evaluate Gaussians with covariances on new rows, with missing numbers marginalized exactly."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from ampdc_c.core.density_peaks.mixture.component cimport FULL, compute_precision, compute_stride
from ampdc_c.core.density_peaks.mixture.linear_algebra cimport factor_cholesky, solve_lower
from ampdc_c.core.density_peaks.mixture.whitening cimport Whitening
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE


cdef void* copy_to_arena(
    ExecutionContext* context, Arena* arena, const void* items, int64_t count, size_t size
) noexcept nogil:
    cdef void* copy = arena_calloc(context, arena, count, size)
    if copy != NULL:
        memcpy(copy, items, count * size)
    return copy


cdef void export_gaussian_block(
    ExecutionContext* context, Arena* arena, const MixtureState* state, GaussianBlock* block
) noexcept nogil:
    """Convert a TIED or FULL fit, after its M step, from whitened to scaled coordinates."""
    cdef const Whitening* whitening = state.whitening
    cdef int64_t d = state.n_dimensions, count = state.mixture.n_components, k, i, j, inner
    cdef int64_t n_factors = count if state.covariance_type == FULL else 1
    block[0] = GaussianBlock(
        d,
        count,
        n_factors,
        whitening.n_effects,
        <int32_t*>copy_to_arena(context, arena, whitening.columns, d, sizeof(int32_t)),
        <int32_t*>copy_to_arena(
            context, arena, whitening.effect_categories, whitening.n_effects, sizeof(int32_t)
        ),
        <double*>copy_to_arena(
            context, arena, whitening.effects, whitening.n_effects * d, sizeof(double)
        ),
        <float*>arena_calloc(context, arena, n_factors * d * d, sizeof(float)),
        <float*>arena_calloc(context, arena, count * d, sizeof(float)),
        <float*>arena_calloc(context, arena, state.mixture.stride, sizeof(float)),
        NULL,
    )
    cdef double* lower = <double*>scratch_calloc(context, (d + 2) * d, sizeof(double))
    cdef float* factor = block.factors
    cdef double log_determinant = 0, value
    if context.status:
        return
    cdef double* means = lower + d * d
    cdef double* row = means + d
    for k in range(count, state.mixture.stride):
        block.nll_offsets[k] = INFINITY
    for k in range(count):
        compute_precision(state, state.statistics + k, means, lower if k < n_factors else NULL)
        if k < n_factors:
            log_determinant, factor = factor_cholesky(lower, d), block.factors + k * d * d
            for i in range(d):
                memset(row, 0, d * sizeof(double))
                for inner in range(i, d):
                    for j in range(d):
                        row[j] += lower[inner * d + i] * whitening.matrix[inner * d + j]
                for j in range(d):
                    factor[i * d + j] = row[j]
        for i in range(d):
            value = 0
            for j in range(d):
                value += factor[i * d + j] * whitening.intercepts[j]
                value += lower[j * d + i] * means[j] if j >= i else 0
            block.centers[k * d + i] = value
        value = state.statistics[k] / state.tiles.effective_size
        block.nll_offsets[k] = -log(value + 1e-12) - 0.5 * log_determinant


cdef void derive_precisions(
    ExecutionContext* context, Arena* arena, GaussianBlock* block
) noexcept nogil:
    cdef int64_t d = block.n_columns, row, i, j
    cdef const float* factor
    cdef double* out
    block.precisions = <double*>arena_calloc(
        context, arena, block.n_factors * d * d, sizeof(double)
    )
    for row in range(0 if context.status else block.n_factors * d):
        factor, out = block.factors + row * d, block.precisions + row // d * d * d
        for i in range(d):
            for j in range(d):
                out[i * d + j] += <double>factor[i] * factor[j]


cdef GaussianWorkspace allocate_gaussian_workspace(
    ExecutionContext* context, const GaussianBlock* block
) noexcept nogil:
    cdef int64_t d = block.n_columns
    return GaussianWorkspace(
        <float*>scratch_calloc(context, d * TILE, sizeof(float)),
        <float*>scratch_calloc(context, d * TILE, sizeof(float)),
        <float*>scratch_calloc(context, <int64_t>block.n_components * TILE, sizeof(float)),
        <double*>scratch_calloc(context, (d + 1) * d, sizeof(double)),
        <int32_t*>scratch_calloc(context, d, sizeof(int32_t)),
    )


cdef void compute_residuals(
    const Preprocessor* preprocessor,
    const GaussianBlock* block,
    const float* numbers,
    const int32_t* categories,
    int n_rows,
    float* residuals,
    uint8_t* is_incomplete,
) noexcept nogil:
    """Write x less the category effects, with 0 for a missing number."""
    cdef int64_t d = block.n_columns, column = 0, effect, i, j
    cdef float value
    for j in range(d):
        memcpy(residuals + j * TILE, numbers + block.columns[j] * TILE, n_rows * sizeof(float))
    for effect in range(block.n_effects):
        while preprocessor.category_offsets[column + 1] <= block.effect_categories[effect]:
            column += 1
        for j in range(d):
            value = block.effects[effect * d + j]
            for i in range(n_rows):
                residuals[j * TILE + i] -= value * (
                    categories[column * TILE + i] == block.effect_categories[effect]
                )
    memset(is_incomplete, 0, TILE)
    for j in range(d):
        for i in range(n_rows):
            value = residuals[j * TILE + i]
            is_incomplete[i] |= value != value
            residuals[j * TILE + i] = value if value == value else <float>0


cdef double marginalize_row(
    const GaussianBlock* block,
    int64_t factor,
    const float* numbers,
    int64_t row,
    GaussianWorkspace* workspace,
) noexcept nogil:
    """Minimize the row's squared distances over its missing numbers M; return log det P[M, M].

    With e the projected residual and g = factor[:, M]' e, the minimum is |e|^2 - g' P[M, M]^-1 g.
    """
    cdef int64_t d = block.n_columns, count = 0, k, i, j
    cdef const double* precision = block.precisions + factor * d * d
    cdef const float* matrix = block.factors + factor * d * d
    cdef double* gradient = workspace.matrix + d * d
    cdef double error, squares
    for j in range(d):
        workspace.missing[count] = j
        count += numbers[block.columns[j] * TILE + row] != numbers[block.columns[j] * TILE + row]
    for i in range(count):
        for j in range(i + 1):
            workspace.matrix[i * count + j] = (
                precision[workspace.missing[i] * d + workspace.missing[j]]
            )
    cdef double log_determinant = factor_cholesky(workspace.matrix, count)
    for k in range(factor, block.n_components if block.n_factors == 1 else factor + 1):
        memset(gradient, 0, count * sizeof(double))
        squares = 0
        for i in range(d):
            error = <double>workspace.projections[i * TILE + row] - block.centers[k * d + i]
            squares += error * error
            for j in range(count):
                gradient[j] += error * matrix[i * d + workspace.missing[j]]
        solve_lower(workspace.matrix, count, gradient)
        for j in range(count):
            squares -= gradient[j] * gradient[j]
        workspace.squares[k * TILE + row] = max(0.0, squares)
    return log_determinant


cdef void add_gaussian_nll(
    const MixtureKernels* kernels,
    const Preprocessor* preprocessor,
    const GaussianBlock* block,
    const float* numbers,
    const int32_t* categories,
    int n_rows,
    GaussianWorkspace* workspace,
    float* nll,
) noexcept nogil:
    """Add the numbers' terms, without `nll_offsets`, to `nll` (n_rows, stride)."""
    cdef int64_t d = block.n_columns, stride = compute_stride(block.n_components), factor, stop, k
    cdef int64_t i, j
    cdef uint8_t is_incomplete[TILE]
    cdef float log_determinants[TILE]
    cdef float squares[TILE]
    cdef float difference, center
    compute_residuals(
        preprocessor, block, numbers, categories, n_rows, workspace.residuals, is_incomplete
    )
    for factor in range(block.n_factors):
        stop = block.n_components if block.n_factors == 1 else factor + 1
        kernels.multiply_tile(
            block.factors + factor * d * d, d, d, workspace.residuals, n_rows, workspace.projections
        )
        for k in range(factor, stop):
            memset(squares, 0, sizeof(squares))
            for j in range(d):
                center = block.centers[k * d + j]
                for i in range(n_rows):
                    difference = workspace.projections[j * TILE + i] - center
                    squares[i] += difference * difference
            memcpy(workspace.squares + k * TILE, squares, sizeof(squares))
        for i in range(n_rows):
            log_determinants[i] = (
                marginalize_row(block, factor, numbers, i, workspace) if is_incomplete[i] else 0
            )
        for k in range(factor, stop):
            for i in range(n_rows):
                nll[i * stride + k] += <float>0.5 * (
                    workspace.squares[k * TILE + i] + log_determinants[i]
                )
