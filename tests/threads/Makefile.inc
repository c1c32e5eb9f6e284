# The library and test_threads.c in one program, under ThreadSanitizer.
THREADED_SOURCES = tests/threads/test_threads.c $(libneurobatch_la_SOURCES) \
	$(plugin_libplugin_la_SOURCES) $(cpu_libcpu_la_SOURCES) $(gpu_libgpu_la_SOURCES) \
	core/base/arena.c core/base/cache.c core/base/convert.c core/base/error.c \
	core/base/pool.c core/base/thread.c

UNIT_TESTS += tests/threads/test_threads
tests_threads_test_threads_SOURCES = $(THREADED_SOURCES)
tests_threads_test_threads_CFLAGS = $(AM_CFLAGS) $(THREAD_SANITIZER)
tests_threads_test_threads_LDFLAGS = $(THREAD_SANITIZER)
