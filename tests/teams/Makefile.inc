# The library with emulated GPU teams: see devices.c. The path only makes libtool build it shared.
check_LTLIBRARIES += tests/teams/libteams.la
tests_teams_libteams_la_SOURCES = tests/teams/devices.c
tests_teams_libteams_la_LIBADD = $(INTERNALS)
tests_teams_libteams_la_LDFLAGS = $(PLUGIN_LDFLAGS) -rpath /nowhere -avoid-version
EXTRA_DIST += tests/teams/cuda.h
CLEANFILES += tests/teams/cuda.inc

tests/teams/devices.lo: tests/teams/cuda.inc
tests/teams/cuda.inc: tests/teams/cuda.h
	$(AM_V_GEN)$(MKDIR_P) tests/teams && \
	{ od -An -v -tu1 $(srcdir)/tests/teams/cuda.h | sed 's/[0-9][0-9]*/&,/g'; echo 0; } >$@
