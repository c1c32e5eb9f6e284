# `make fuzz-NAME` runs libFuzzer on tests/fuzz/fuzz_NAME.c under ASan and UBSan; it needs clang.
# An input that it finds goes into tests/fuzz/NAME/, which a unit test replays.
FUZZ_SECONDS = 600
FUZZ_CC = clang
FUZZ_FLAGS = -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
fuzzed_core = $(addprefix $(srcdir)/,$(filter %.c,$(core_libcore_la_SOURCES))) core/base/embedded.c

fuzz/%: $(srcdir)/tests/fuzz/fuzz_%.c $(fuzzed_core)
	$(AM_V_GEN)$(MKDIR_P) $@-corpus && \
	$(FUZZ_CC) $(AM_CPPFLAGS) $(AM_CFLAGS) $(FUZZ_FLAGS) -o $@ $^ $(JANSSON_LIBS) $(LIBS)

fuzz-%: fuzz/%
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2000 -artifact_prefix=$<- $<-corpus \
		$(srcdir)/tests/fuzz/$* $(srcdir)/tests/cases/files

.PRECIOUS: fuzz/%

UNIT_TESTS += tests/fuzz/replay_data
tests_fuzz_replay_data_SOURCES = tests/fuzz/replay_data.c tests/fuzz/fuzz_data.c
TEST_DATA_FILES += tests/fuzz/data
