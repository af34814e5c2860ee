from libc.stdint cimport int32_t, int64_t, uint32_t

from ampdc_c.core.density_peaks.mixture.kernels cimport MixtureKernels


cdef extern from "kernels.h" nogil:
    enum:
        TILE
        STEP
        GROUP
        BLOCK

    cdef enum MetricKind:
        SATURATING
        EUCLIDEAN

    ctypedef struct KernelMetric:
        MetricKind kind
        int n_numeric
        int n_categorical
        const int32_t* weights
        float unit

    ctypedef struct RowBlock:
        const KernelMetric* metric
        const float* numbers
        const int32_t* codes
        const float* imputed_variances

    ctypedef struct Tile:
        RowBlock rows
        float* mismatches
        const void* payloads

    ctypedef struct NeighborBuffer:
        float* values
        float* mismatches
        void* payloads
        int64_t count

    ctypedef struct PartitionSums:
        double weight_below
        double weight_equal
        double squares_below

    ctypedef struct Scale:
        double half_origin
        double scale_factor
        double imputed_mean
        double imputed_variance

    ctypedef struct CostTables:
        float* means
        float* category_costs
        int64_t* category_offsets
        int64_t stride
        int n_clusters
        int n_numeric
        int n_categorical
        bint is_manhattan

    ctypedef struct SimdKernels:
        const char* name
        void (*prune_boxes)(
            const float*, const int32_t*, int, const RowBlock*, const float*, int, int*
        ) noexcept nogil
        void (*screen_rows)(
            const Tile*, int, int, const RowBlock*, float, NeighborBuffer*
        ) noexcept nogil
        void (*screen_rows_for_block)(
            const Tile*, const int*, const RowBlock*, const int32_t*, const float*, int,
            NeighborBuffer*
        ) noexcept nogil
        void (*finalize_distances)(NeighborBuffer*, MetricKind) noexcept nogil
        void (*partition_neighbors)(
            const NeighborBuffer*, float, NeighborBuffer*, NeighborBuffer*, PartitionSums*
        ) noexcept nogil
        double (*sum_gaussian_kernel)(const NeighborBuffer*, float) noexcept nogil
        void (*find_nearest_centers)(
            const CostTables*, const float*, const int32_t*, int, int32_t*, float*
        ) noexcept nogil
        double (*compute_tile_potential)(
            const RowBlock*, const RowBlock*, int, const float*, const float*, float*
        ) noexcept nogil
        void (*find_column_bounds)(const double*, const double*, int64_t, double*) noexcept nogil
        void (*sum_column_moments)(
            const double*, const double*, int64_t, const Scale*, double, double*
        ) noexcept nogil
        void (*scale_numbers)(const double*, int, const Scale*, float*, float*) noexcept nogil
        void (*hash_tile)(const RowBlock*, const Scale*, uint32_t*, float*) noexcept nogil
        MixtureKernels mixture

    const SimdKernels* get_simd_kernels(int index)
