"""The number of threads that a call may use."""

from libc.stdint cimport int64_t
from libc.stdio cimport FILE, fclose, fgets, fopen, fscanf, snprintf
from libc.string cimport strchr, strcspn, strrchr, strstr
from libc.time cimport time, time_t

from ampdc_c.core.runtime.parallel cimport ceil_div


cdef extern from "platform.h" nogil:
    enum: HAS_OPENMP
    int omp_get_max_threads()

cdef extern from *:
    """
    static THREAD_LOCAL int cached_cpu_limit;
    static THREAD_LOCAL time_t cached_second;
    """
    int cached_cpu_limit
    time_t cached_second

cdef enum:
    MAX_THREADS = 1024
    PATH_CAPACITY = 4096


cdef bint has_openmp() noexcept nogil:
    return HAS_OPENMP


cdef void read_cgroup_file(
    const char* mount, const char* cgroup, const char* name, long long* first, long long* second
) noexcept nogil:
    """Read up to two integers, and leave an output unchanged if the file has none for it."""
    cdef char path[PATH_CAPACITY + 64]
    snprintf(path, sizeof(path), "/sys/fs/cgroup%s%s/%s", mount, cgroup, name)
    cdef FILE* file = fopen(path, "r")
    if file != NULL:
        if fscanf(file, "%lld %lld", first, second) < 1:
            first[0] = 0  # "max"
        fclose(file)


cdef int64_t read_hierarchy_limit(char* cgroup, bint is_version_2) noexcept nogil:
    """Return the smallest quota, in CPUs, of `cgroup` and its ancestors. Overwrites `cgroup`."""
    cdef int64_t limit = MAX_THREADS
    cdef long long quota, period, unused
    cdef char* separator
    while True:
        quota = period = 0
        if is_version_2:
            read_cgroup_file("", cgroup, "cpu.max", &quota, &period)
        else:
            read_cgroup_file("/cpu", cgroup, "cpu.cfs_quota_us", &quota, &unused)
            if quota > 0:
                read_cgroup_file("/cpu", cgroup, "cpu.cfs_period_us", &period, &unused)
        if quota > 0 and period > 0:
            limit = min(limit, ceil_div(quota, period))
        separator = strrchr(cgroup, c"/")
        if separator == NULL:
            return limit
        separator[0] = 0


cdef int read_cpu_limit() noexcept nogil:
    """Return the CPU quota of this process's cgroups, rounded up; MAX_THREADS if it has none."""
    cdef FILE* file = fopen("/proc/self/cgroup", "r")
    cdef char line[PATH_CAPACITY]
    cdef char* cgroup
    cdef int64_t limit = MAX_THREADS
    cdef bint is_version_2
    if file == NULL:
        return limit
    while fgets(line, sizeof(line), file) != NULL:  # "id:controller,controller:/path"
        line[strcspn(line, "\n")] = 0
        cgroup = strchr(line, c"/")
        is_version_2 = strstr(line, "0::") == line
        if cgroup != NULL and (
            is_version_2 or strstr(line, ":cpu:") or strstr(line, ":cpu,") or strstr(line, ",cpu:")
        ):
            limit = min(limit, read_hierarchy_limit(cgroup, is_version_2))
    fclose(file)
    return limit


cdef int get_available_threads() noexcept nogil:
    """Return OpenMP's thread count, capped by the CPU quota, which OpenMP ignores."""
    global cached_cpu_limit, cached_second
    cdef time_t second = time(NULL)
    if second != cached_second:  # The files cost more to read than a small call, but can change.
        cached_cpu_limit, cached_second = read_cpu_limit(), second
    return min(omp_get_max_threads(), cached_cpu_limit)


cdef int resolve_thread_count(int n_threads) noexcept nogil:
    """Map 0 and -1 to all available threads, -2 to all but one, and so on."""
    if n_threads <= 0:
        n_threads = max(1, get_available_threads() + min(0, n_threads + 1))
    return min(n_threads, MAX_THREADS) if HAS_OPENMP else 1
