# One non-recursive build. Each folder lists its own files in its Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/plugin $(JANSSON_CFLAGS) \
	$(CUDA_CPPFLAGS)
AM_CFLAGS = -std=c11 -pthread -ffp-contract=off $(WARNINGS)

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
dist_man_MANS =
CLEANFILES =
EXTRA_DIST = $(EMBEDDED)

# Files whose text goes into the library: see core/base/embedded.h.
EMBEDDED =

# Everything in the library but plugin/devices.c, callers first.
INTERNALS = plugin/libplugin.la gpu/libgpu.la cpu/libcpu.la core/libcore.la

include core/Makefile.inc
include cpu/Makefile.inc
include gpu/Makefile.inc
include plugin/Makefile.inc
include schemas/Makefile.inc
include hosts/cli/Makefile.inc
include bench/Makefile.inc
include tests/Makefile.inc
