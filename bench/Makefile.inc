noinst_PROGRAMS += bench/bench
bench_bench_SOURCES = bench/bench.c bench/bench.h bench/host.c bench/workloads.c
bench_bench_CPPFLAGS = $(AM_CPPFLAGS) -DWORKLOAD_FOLDER='"$(abs_srcdir)/bench"'
bench_bench_LDADD = $(JANSSON_LIBS)

BENCH_FILES = bench/README.md bench/handwritten.cu bench/report.py bench/series.csv
BENCH_FILES += bench/ridge.py
BENCH_FILES += bench/peer_jax.py bench/peer_torch.py bench/timing.py
BENCH_FILES += bench/ctrnn.json bench/cycle.json bench/hh.json bench/izhikevich.json
BENCH_FILES += bench/pyloric.json bench/sparse.json bench/stream.json
EXTRA_DIST += $(BENCH_FILES)
BUNDLE_FROM_SOURCE += $(BENCH_FILES)

if HAVE_NVCC
YARDSTICK = bench/handwritten
BUNDLE_FROM_BUILD += $(YARDSTICK)
CLEANFILES += $(YARDSTICK)
NVCC_ARCH = $(shell nvidia-smi -L >/dev/null 2>&1 && echo native || echo sm_90)

bench/handwritten: bench/handwritten.cu
	$(AM_V_GEN)$(MKDIR_P) bench && \
	$(NVCC) -O3 -arch=$(NVCC_ARCH) --use_fast_math -o $@ $(srcdir)/bench/handwritten.cu
endif

bench: all $(YARDSTICK)
	@python3 $(srcdir)/bench/report.py --programs bench $(BENCHFLAGS)
	@test -n "$(BENCHFLAGS)" || if python3 -c 'import numpy' 2>/dev/null; \
	then python3 -B $(srcdir)/bench/ridge.py .libs/libneurobatch.so; \
	else echo "ridge: python3 lacks NumPy"; fi

.PHONY: bench
