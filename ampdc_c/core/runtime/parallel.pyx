"""The core's only parallel loop, with progress reports and cancellation."""

from cython.parallel cimport prange, threadid

from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.context cimport AMPDC_CANCELLED, set_error


cdef extern from "platform.h" nogil:
    double omp_get_wtime()

cdef extern from "fork_guard.h" nogil:
    bint call_fork_safely(void (*function)(void*) noexcept nogil, void* argument)

# Work is counted in table cells visited by a vector loop, about a tenth of a nanosecond each.
cdef enum:
    WORK_PER_THREAD = 2_000_000  # Below this, waking a thread costs more than it saves.
    WORK_PER_REPORT = 500_000_000
    WORK_PER_CHUNK = 200_000  # A thread takes consecutive tasks until it has this much.
    STALL_MICROSECONDS = 500  # Longer than waking a thread takes on an idle core.
    SERIAL_WORK_PER_MICROSECOND = 100_000  # Ten times the work that a stall displaced.

cdef struct Batch:
    ParallelTask task
    void* args
    int64_t first
    int64_t stop
    double task_work
    int n_threads
    double stall_microseconds  # Output: the elapsed time minus the time of a serial run.

cdef struct AllocatingArgs:
    AllocatingTask task
    void* args
    ExecutionContext* contexts  # (threads,)


cdef int choose_thread_count(
    const ExecutionContext* context, int64_t n_tasks, double task_work
) noexcept nogil:
    cdef double max_useful = min(<double>n_tasks, n_tasks * task_work / <double>WORK_PER_THREAD)
    return <int>max(1.0, min(<double>context.n_threads, max_useful))


cdef void run_parallel_batch(void* pointer) noexcept nogil:
    cdef Batch* batch = <Batch*>pointer
    cdef int64_t first = batch.first, stop = batch.stop, chunk_index, index
    cdef int64_t size = <int64_t>(<double>WORK_PER_CHUNK / max(batch.task_work, 1.0))
    cdef double batch_start = omp_get_wtime(), busy_seconds = 0, chunk_start
    size = 1 + min(size, (stop - first) // (16 * batch.n_threads))
    for chunk_index in prange(
        ceil_div(stop - first, size), schedule="dynamic", num_threads=batch.n_threads
    ):
        chunk_start = omp_get_wtime()
        for index in range(first + chunk_index * size, min(stop, first + (chunk_index + 1) * size)):
            batch.task(batch.args, index, threadid())
        busy_seconds += omp_get_wtime() - chunk_start
    batch.stall_microseconds = 1e6 * (omp_get_wtime() - batch_start - busy_seconds)


cdef void run_parallel_for(
    ExecutionContext* context,
    const char* stage,
    ParallelTask task,
    void* args,
    int64_t n_tasks,
    double task_work,
) noexcept nogil:
    """Call `task(args, index, thread)` for each index, and report progress between batches.

    `thread` is less than `choose_thread_count(context, n_tasks, task_work)`. A task's result must
    depend only on its index, so that results are independent of the thread count.

    On a loaded machine, a batch can wait a whole time slice for a thread that has no core. After
    such a stall, small batches run serially for long enough to amortize the next one.
    """
    cdef int n_threads = choose_thread_count(context, n_tasks, task_work)
    cdef int64_t size = n_threads * (1 + <int64_t>(<double>WORK_PER_REPORT / max(task_work, 1.0)))
    cdef Batch batch = Batch(task, args, 0, 0, task_work, n_threads, 0)
    cdef int64_t index
    cdef double work
    while batch.stop < n_tasks and not context.status:
        batch.first, batch.stop = batch.stop, min(n_tasks, batch.stop + size)
        work = (batch.stop - batch.first) * task_work
        if (
            n_threads == 1
            or work < context.serial_work_budget
            or not call_fork_safely(run_parallel_batch, &batch)
        ):
            context.serial_work_budget -= work
            for index in range(batch.first, batch.stop):
                task(args, index, 0)
        elif batch.stall_microseconds > <double>STALL_MICROSECONDS:
            context.serial_work_budget = min(
                batch.stall_microseconds * <double>SERIAL_WORK_PER_MICROSECOND,
                <double>WORK_PER_REPORT,
            )
        context.unreported_work += work
        if context.progress != NULL and context.unreported_work >= <double>WORK_PER_REPORT:
            context.unreported_work = 0
            if context.progress(stage, <double>batch.stop / n_tasks, context.user_data):
                set_error(context, AMPDC_CANCELLED, "cancelled", 0, 0)


cdef void run_allocating_task(void* pointer, int64_t index, int thread) noexcept nogil:
    cdef const AllocatingArgs* args = <AllocatingArgs*>pointer
    args.task(&args.contexts[thread], args.args, index)
    arena_rewind(&args.contexts[thread].scratch, NULL)


cdef void run_allocating_tasks(
    ExecutionContext* context,
    const char* stage,
    AllocatingTask task,
    void* args,
    int64_t n_tasks,
    double task_work,
) noexcept nogil:
    """As run_parallel_for, but a task gets a one-thread context with its own scratch memory.

    A single task gets `context` itself, so that its own loops can be parallel and be cancelled.
    """
    cdef void* checkpoint = context.scratch.last
    if n_tasks == 1 and not context.status:
        task(context, args, 0)
        arena_rewind(&context.scratch, checkpoint)
        return
    cdef int n_threads = choose_thread_count(context, n_tasks, task_work), thread
    cdef ExecutionContext* contexts = <ExecutionContext*>scratch_calloc(
        context, n_threads, sizeof(ExecutionContext)
    )
    cdef AllocatingArgs allocating_args = AllocatingArgs(task, args, contexts)
    if context.status:
        return
    for thread in range(n_threads):
        contexts[thread].n_threads, contexts[thread].kernels = 1, context.kernels
    run_parallel_for(context, stage, run_allocating_task, &allocating_args, n_tasks, task_work)
    for thread in range(n_threads):
        context.unreported_work += contexts[thread].unreported_work
        if contexts[thread].status and not context.status:
            context.status, context.message = contexts[thread].status, contexts[thread].message
    arena_rewind(&context.scratch, checkpoint)
