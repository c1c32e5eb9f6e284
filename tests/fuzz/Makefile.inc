# `make fuzz-NAME` runs libFuzzer on tests/fuzz/fuzz_NAME.c under ASan and UBSan; it needs clang.
# An input that it finds goes into tests/fuzz/NAME/, which a unit test replays. With FUZZ_RUN=1 in
# the environment, the configurations that are accepted are also compiled and run.
FUZZ_SECONDS = 600
FUZZ_CC = clang
FUZZ_FLAGS = -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
fuzz_folders = -DSOURCE_FOLDER='"$(abs_srcdir)"' -DBUILD_FOLDER='"$(abs_builddir)"'
fuzz_compile = $(FUZZ_CC) $(DEFS) $(AM_CPPFLAGS) $(fuzz_folders) $(AM_CFLAGS) $(FUZZ_FLAGS)
fuzz_helpers = tests/fuzz/fuzz.h tests/fuzz/mutations.c tests/fuzz/trial.c
fuzzed_sources = $(core_libcore_la_SOURCES) core/base/embedded.c $(cpu_libcpu_la_SOURCES) \
	gpu/absent.c $(plugin_libplugin_la_SOURCES) $(libneurobatch_la_SOURCES) $(fuzz_helpers)
fuzzed_objects = $(patsubst %.c,fuzz/objects/%.o,$(filter %.c,$(fuzzed_sources)))

fuzz/objects/%.o: %.c $(filter %.h,$(fuzzed_sources))
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(fuzz_compile) -fsanitize=fuzzer-no-link -c -o $@ $<

fuzz/%-fuzzer: tests/fuzz/fuzz_%.c $(fuzzed_objects)
	$(AM_V_CCLD)$(fuzz_compile) -fsanitize=fuzzer -Dfuzz_$*=LLVMFuzzerTestOneInput \
		-Dmutate_$*=LLVMFuzzerCustomMutator -o $@ $^ $(JANSSON_LIBS) $(LIBS)

fuzz-data: fuzz_samples = $(srcdir)/tests/cases/files $(srcdir)/tests/cases/traps
fuzz-%: fuzz/%-fuzzer
	$(MKDIR_P) fuzz/$*-corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=4000 -timeout=60 -artifact_prefix=fuzz/$*- \
		fuzz/$*-corpus $(srcdir)/tests/fuzz/$* $(fuzz_samples)

.PRECIOUS: fuzz/%-fuzzer fuzz/objects/%.o

UNIT_TESTS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(fuzz_helpers) $(libneurobatch_la_SOURCES) \
	tests/fuzz/fuzz_checkpoint.c tests/fuzz/fuzz_config.c tests/fuzz/fuzz_data.c \
	tests/fuzz/fuzz_expression.c
tests_fuzz_replay_CPPFLAGS = $(AM_CPPFLAGS) $(fuzz_folders)
TEST_DATA_FILES += tests/fuzz/checkpoint tests/fuzz/config tests/fuzz/data tests/fuzz/expression
