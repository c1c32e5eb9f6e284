# A test program is one file, PROGRAM.c: see tests/support/test.h.

# These may call the library's internals, and run once.
UNIT_TESTS =
UNIT_TESTS += tests/unit/test_embedded

# These load the library, and run once on each device.
DEVICE_TESTS =

check_PROGRAMS += $(UNIT_TESTS) $(DEVICE_TESTS) tests/tools/validate
LDADD = tests/support/libsupport.la $(INTERNALS) $(CHECK_LIBS)

check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = tests/support/main.c tests/support/test.h

check-local:
	@for program in $(UNIT_TESTS); do $$program || exit; done
