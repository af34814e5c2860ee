/* libgomp keeps a pool of workers for each thread that starts a parallel region. A forked child
 * inherits the forking thread's pool without its workers, and its next region deadlocks, whichever
 * library created the pool. So in a child, that thread hands its regions to a proxy thread. */
#if defined(_OPENMP) && !defined(_WIN32)
#include <pthread.h>

static int is_forked_child;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    void (*function)(void *); /* NULL while the proxy is idle. */
    void *argument;
    int is_started;
} proxy;

#ifdef __linux__
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The thread that survives a fork becomes the child's main thread. */
#define is_forking_thread() (syscall(SYS_gettid) == getpid())
#define record_forking_thread() ((void)0)

/* Detect a fork before this library was loaded, by PF_FORKNOEXEC in the flags of proc_pid_stat(5). */
static int was_forked_without_exec(void) {
    char line[256] = "";
    unsigned flags = 0;
    const int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    const char *name_end = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    if (name_end) sscanf(name_end + 1, " %*c %*d %*d %*d %*d %*d %u", &flags);
    close(file);
    return flags & 0x40;
}
#else
static pthread_t forking_thread;
#define is_forking_thread() pthread_equal(pthread_self(), forking_thread)
#define record_forking_thread() (forking_thread = pthread_self())
#define was_forked_without_exec() 0
#endif

static void reset_proxy(void) {
    is_forked_child = 1;
    record_forking_thread();
    pthread_mutex_init(&proxy.mutex, NULL);
    pthread_cond_init(&proxy.changed, NULL);
    proxy.function = NULL;
    proxy.is_started = 0;
}

__attribute__((constructor)) static void register_fork_handler(void) {
    if (was_forked_without_exec()) reset_proxy();
    pthread_atfork(NULL, NULL, reset_proxy);
}

static void *run_proxy(void *unused) {
    pthread_mutex_lock(&proxy.mutex);
    for (;;) {
        while (!proxy.function) pthread_cond_wait(&proxy.changed, &proxy.mutex);
        proxy.function(proxy.argument);
        proxy.function = NULL;
        pthread_cond_signal(&proxy.changed);
    }
    return unused;
}

/* Call function(argument) on a thread that can start a parallel region, and wait for it. Return 0,
 * without calling it, if there can be no such thread. */
static int call_fork_safely(void (*function)(void *), void *argument) {
    pthread_t thread;
#ifdef __clang__
    /* No thread is safe with libomp, whose own fork handler scikit-learn's settings disable. */
    if (is_forked_child) return 0;
#endif
    if (!is_forked_child || !is_forking_thread()) return function(argument), 1;
    if (!proxy.is_started && pthread_create(&thread, NULL, run_proxy, NULL)) return 0;
    proxy.is_started = 1;
    pthread_mutex_lock(&proxy.mutex);
    proxy.function = function;
    proxy.argument = argument;
    pthread_cond_signal(&proxy.changed);
    while (proxy.function) pthread_cond_wait(&proxy.changed, &proxy.mutex);
    pthread_mutex_unlock(&proxy.mutex);
    return 1;
}
#else
#define call_fork_safely(function, argument) ((function)(argument), 1)
#endif
