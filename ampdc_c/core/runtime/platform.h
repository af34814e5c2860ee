/* What Cython cannot express: conditional compilation for OpenMP, pages, sanitizers, the GIL. */
#ifdef _MSC_VER
#define THREAD_LOCAL __declspec(thread)
#else
#define THREAD_LOCAL __thread
#endif

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_wtime() 0.0
#endif

/* Many Linux systems use huge pages only on request. They avoid most page faults in a large block. */
#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef MADV_HUGEPAGE
#define request_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
#else
#define request_huge_pages(start, size) ((void)0)
#endif

#ifdef __GNUC__
#define prefetch_address(address) __builtin_prefetch(address, 0, 2)
#else
#define prefetch_address(address) ((void)0)
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* Cython wraps prange in code that releases the GIL in case it is held. The core is never entered
 * with it, and must link without libpython, so those calls are compiled away. */
#define Py_Version PY_VERSION_HEX
#define PyGILState_Ensure() PyGILState_UNLOCKED
#define PyGILState_Release(state) ((void)0)
#define PyEval_SaveThread() NULL
#define PyEval_RestoreThread(state) ((void)0)
#define PyThreadState_Swap(state) NULL
