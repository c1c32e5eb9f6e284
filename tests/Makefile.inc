# A test program is one file, PROGRAM.c: see tests/support/test.h. Python tests are tests/*/test_*.py.

# These may call the library's internals, and run once.
UNIT_TESTS =
UNIT_TESTS += tests/unit/test_backend
UNIT_TESTS += tests/unit/test_cache
UNIT_TESTS += tests/unit/test_data
UNIT_TESTS += tests/unit/test_document
UNIT_TESTS += tests/unit/test_embedded
UNIT_TESTS += tests/unit/test_generators
UNIT_TESTS += tests/unit/test_faults
UNIT_TESTS += tests/unit/test_hash
UNIT_TESTS += tests/unit/test_lapack
UNIT_TESTS += tests/unit/test_network_identity
UNIT_TESTS += tests/unit/test_readout
UNIT_TESTS += tests/unit/test_ridge
UNIT_TESTS += tests/unit/test_schema
UNIT_TESTS += tests/unit/test_surroundings
UNIT_TESTS += tests/unit/test_transfer

# These load the library (see tests/support/host.h), and run once on each device. The devices are
# listed in tests/run-tests.in.
DEVICE_TESTS =
DEVICE_TESTS += tests/compiler/test_calendar
DEVICE_TESTS += tests/abi/test_calls
DEVICE_TESTS += tests/language/test_cases
DEVICE_TESTS += tests/checkpoint/test_checkpoints
DEVICE_TESTS += tests/abi/test_costs
DEVICE_TESTS += tests/compiler/test_draws
DEVICE_TESTS += tests/abi/test_frames
DEVICE_TESTS += tests/compiler/test_functions
DEVICE_TESTS += tests/abi/test_guest
DEVICE_TESTS += tests/abi/test_lifecycle
DEVICE_TESTS += tests/abi/test_loads
DEVICE_TESTS += tests/compiler/test_long_kernels
DEVICE_TESTS += tests/compiler/test_optimizer
DEVICE_TESTS += tests/compiler/test_loaded_terms
DEVICE_TESTS += tests/compiler/test_random_networks
DEVICE_TESTS += tests/compiler/test_safe_arithmetic
DEVICE_TESTS += tests/compiler/test_targets

SCRIPT_TESTS = tests/abi/test_exports.sh
SCRIPT_TESTS += tests/abi/test_abi_baseline.sh
TEST_TOOLS = tests/tools/probe tests/tools/read_data tests/tools/validate

# What tests read from the source tree.
TEST_DATA_FILES = $(SCRIPT_TESTS) tests/cases tests/abi/exports.txt tests/requirements.txt \
	$(PYTHON_TESTS)
TEST_DATA_FILES += tests/abi/baseline.abi
TEST_DATA_FILES += tests/checkpoint/format_1.bin tests/checkpoint/network.json
TEST_DATA_FILES += tests/checkpoint/format_1_histories.bin tests/checkpoint/histories.json
TEST_DATA_FILES += tests/checkpoint/format_1_parameter.bin tests/checkpoint/parameter.json
TEST_DATA_FILES += tests/importers/branched.swc tests/importers/cells.nml
TEST_DATA_FILES += tests/importers/cells.xml tests/importers/points.xml
PYTHON_TESTS = $(shell cd $(srcdir) && find tests -name '*.py')

check_PROGRAMS += $(UNIT_TESTS) $(DEVICE_TESTS) $(TEST_TOOLS)
LDADD = tests/support/libsupport.la $(INTERNALS) $(CHECK_LIBS)

check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = tests/support/main.c
tests_support_libsupport_la_SOURCES += tests/support/backend.c tests/support/backend.h
tests_support_libsupport_la_SOURCES += tests/support/host.c tests/support/host.h
tests_support_libsupport_la_SOURCES += tests/support/networks.c tests/support/networks.h
tests_support_libsupport_la_SOURCES += tests/support/process.c tests/support/process.h
tests_support_libsupport_la_SOURCES += tests/support/test.c tests/support/test.h
tests_support_libsupport_la_SOURCES += tests/support/tour.c tests/support/tour.h
tests_support_libsupport_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DSOURCE_FOLDER='"$(abs_srcdir)"' -DBUILD_FOLDER='"$(abs_builddir)"'

include tests/standin/Makefile.inc
include tests/teams/Makefile.inc
include tests/threads/Makefile.inc

# $(call write_runner,FILE,PATH FROM THERE TO THE SOURCE TREE)
write_runner = sed -e 's|[@]SOURCE@|$2|' -e 's|[@]UNIT_TESTS@|$(UNIT_TESTS)|' \
	-e 's|[@]DEVICE_TESTS@|$(DEVICE_TESTS)|' -e 's|[@]SCRIPT_TESTS@|$(SCRIPT_TESTS)|' \
	$(srcdir)/tests/run-tests.in >$1 && chmod +x $1

run-tests: tests/run-tests.in Makefile
	$(AM_V_GEN)$(call write_runner,$@,$(srcdir))

check_SCRIPTS = run-tests
CLEANFILES += run-tests
EXTRA_DIST += tests/run-tests.in $(TEST_DATA_FILES)

check-local: run-tests
	@./run-tests $(TESTFLAGS)

clean-local:
	rm -rf fuzz test-cache test-logs
TEST_DATA_FILES += tests/cli
