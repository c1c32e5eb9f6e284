noinst_PROGRAMS += bench/bench
bench_bench_SOURCES = bench/bench.c bench/bench.h bench/gradients.c bench/host.c bench/workloads.c
bench_bench_CPPFLAGS = $(AM_CPPFLAGS) -DWORKLOAD_FOLDER='"$(abs_srcdir)/bench"'
bench_bench_LDADD = $(JANSSON_LIBS)

HANDWRITTEN = bench/handwritten.cu bench/handwritten_events.cu bench/handwritten_tiles.cu
HANDWRITTEN += bench/handwritten.h

BENCH_FILES = $(HANDWRITTEN) bench/README.md bench/report.py bench/series.csv
BENCH_FILES += bench/chart.py bench/cobahh.py bench/ridge.py
BENCH_FILES += bench/peer_brian2.py bench/peer_jax.py bench/peer_torch.py bench/peers.py
BENCH_FILES += bench/brian2_models.py bench/timing.py
BENCH_FILES += bench/jax_cells.py bench/jax_everyday.py bench/jax_gradients.py bench/jax_networks.py
BENCH_FILES += bench/adex.json bench/columns.json bench/interneurons.json
BENCH_FILES += bench/ctrnn.json bench/cycle.json bench/hh.json bench/izhikevich.json
BENCH_FILES += bench/pyloric.json bench/sparse.json bench/stream.json
BENCH_FILES += bench/brunel.json bench/kuramoto.json bench/plastic.json bench/reservoir.json
BENCH_FILES += bench/cable.csv bench/cable.json bench/jax_cable.py
BENCH_FILES += bench/fit_hh.json bench/target.csv bench/train_rnn.json bench/train_snn.json
BENCH_FILES += bench/song.json bench/whole_brain.json
EXTRA_DIST += $(BENCH_FILES)
BUNDLE_FROM_SOURCE += $(BENCH_FILES)

if HAVE_NVCC
YARDSTICK = bench/handwritten
BUNDLE_FROM_BUILD += $(YARDSTICK)
CLEANFILES += $(YARDSTICK)
NVCC_ARCH = $(shell nvidia-smi -L >/dev/null 2>&1 && echo native || echo sm_90)

bench/handwritten: $(HANDWRITTEN)
	$(AM_V_GEN)$(MKDIR_P) bench && \
	$(NVCC) -O3 -arch=$(NVCC_ARCH) --use_fast_math -o $@ $(filter %.cu,$^)
endif

bench: all $(YARDSTICK)
	@"$${PYTHON:-python3}" -B $(srcdir)/bench/report.py --programs bench $(BENCHFLAGS)

# These two need Brian2 in $PYTHON, and the first pytest too.
WITH_PACKAGE = PYTHONPATH=$(abs_srcdir)/hosts/python NEUROBATCH_LIBRARY=$(abs_builddir)/.libs/libneurobatch.so \
	"$${PYTHON:-python3}" -B

check-brian2: all
	$(WITH_PACKAGE) -c "import sys, brian2, neurobatch.brian2; sys.exit(not brian2.test([], \
		test_codegen_independent=False, test_standalone='neurobatch', fail_for_not_implemented=False))"

bench-brian2: all
	@$(WITH_PACKAGE) $(srcdir)/bench/cobahh.py $(BENCHFLAGS)

.PHONY: bench bench-brian2 check-brian2
