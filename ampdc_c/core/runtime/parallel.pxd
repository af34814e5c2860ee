from libc.stdint cimport int64_t

from ampdc_c.core.runtime.context cimport ExecutionContext


ctypedef void (*ParallelTask)(void* args, int64_t index, int thread) noexcept nogil
ctypedef void (*AllocatingTask)(
    ExecutionContext* context, void* args, int64_t index
) noexcept nogil

cdef extern int choose_thread_count(
    const ExecutionContext* context, int64_t n_tasks, double task_work
) noexcept nogil
cdef extern void run_parallel_for(
    ExecutionContext* context,
    const char* stage,
    ParallelTask task,
    void* args,
    int64_t n_tasks,
    double task_work,
) noexcept nogil
cdef extern void run_allocating_tasks(
    ExecutionContext* context,
    const char* stage,
    AllocatingTask task,
    void* args,
    int64_t n_tasks,
    double task_work,
) noexcept nogil


cdef inline int64_t ceil_div(int64_t count, int64_t size) noexcept nogil:
    return (count + size - 1) // size
