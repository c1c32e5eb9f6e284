# A stand-in for NVIDIA's libraries: see standin.h. The path only makes libtool build it shared.
EXTRA_DIST += tests/standin/standin.h

if HAVE_CUDA
UNIT_TESTS += tests/unit/test_driver tests/unit/test_launches
check_LTLIBRARIES += tests/standin/libcuda.la
tests_standin_libcuda_la_SOURCES = tests/standin/cublas.c tests/standin/driver.c tests/standin/nvrtc.c
tests_standin_libcuda_la_LIBADD = cpu/libcpu.la core/libcore.la
tests_standin_libcuda_la_LDFLAGS = -rpath /nowhere -version-info 1 -Wl,-Bsymbolic
endif

tests/standin/nvrtc.lo: tests/teams/cuda.inc
