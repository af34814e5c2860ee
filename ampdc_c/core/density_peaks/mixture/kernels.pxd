from libc.stdint cimport int32_t, int64_t


cdef extern from "mixture_kernels.h" nogil:
    ctypedef struct Mixture:
        float* nll_offsets
        float* means
        float* sqrt_half_precisions
        float* missing_nll
        float* coefficients
        float* category_nll
        int64_t stride
        int n_components
        int n_numeric
        int n_linear
        int n_categorical

    ctypedef struct MixtureKernels:
        void (*compute_component_nll)(
            const Mixture*, const float*, const int32_t*, int, float*, float*, int32_t*
        ) noexcept nogil
        void (*accumulate_responsibilities)(
            const Mixture*, const float*, const int32_t*, const float*, const float*, int,
            float*, float*, float*
        ) noexcept nogil
        void (*multiply_tile)(const float*, int, int, const float*, int, float*) noexcept nogil
        void (*accumulate_dot_products)(const float*, const float*, int, double*) noexcept nogil
