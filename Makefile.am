# One non-recursive build. Each folder lists its own files in its Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include $(JANSSON_CFLAGS) \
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

# What `make bundle` copies, besides programs, libraries, tests and examples.
BUNDLE_FROM_SOURCE =
BUNDLE_FROM_BUILD =

# Everything in the library but plugin/devices.c, callers first.
INTERNALS = plugin/libplugin.la gpu/libgpu.la cpu/libcpu.la core/libcore.la

include core/Makefile.inc
include cpu/Makefile.inc
include gpu/Makefile.inc
include plugin/Makefile.inc
include schemas/Makefile.inc
include hosts/cli/Makefile.inc
include hosts/fmi/Makefile.inc
include hosts/python/Makefile.inc
include bench/Makefile.inc
include tests/Makefile.inc
include tests/fuzz/Makefile.inc

EXTRA_DIST += bootstrap doc pyproject.toml
EXTRA_DIST += examples

# A folder that runs the tests and the benchmark on a machine without the build's dependencies.
# It is the source tree and the build tree in one, cut down to these lists.
BUNDLE = $(srcdir)/bundle
BUNDLE_FROM_SOURCE += $(TEST_DATA_FILES) $(SCHEMAS) $(MODELS) $(include_HEADERS) doc pyproject.toml \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/examples $(srcdir)/README.md))
BUNDLE_FROM_BUILD += $(bin_PROGRAMS) $(noinst_PROGRAMS) $(check_PROGRAMS)
# The command is linked anew there, so that it finds its copies of these.
BUNDLED_CODECS = lib(isal|blosc|lz4|snappy|zstd)
shared_objects = $(wildcard $(foreach la,$1,$(dir $(la)).libs/$(notdir $(la:.la=.so))*))

bundle: all $(check_LTLIBRARIES) $(BUNDLE_FROM_BUILD)
	@test ! -e $(BUNDLE) || test -f $(BUNDLE)/.bundle || \
		{ echo "$(BUNDLE) is not a bundle; move it away" >&2; exit 1; }
	$(AM_V_GEN)rm -rf $(BUNDLE) && $(MKDIR_P) $(BUNDLE) && touch $(BUNDLE)/.bundle
	$(AM_V_at)tar -C $(srcdir) --mode=u+w -cf - $(BUNDLE_FROM_SOURCE) | tar -C $(BUNDLE) -xf -
	$(AM_V_at)cp -L --parents $(BUNDLE_FROM_BUILD) \
		$(call shared_objects,$(lib_LTLIBRARIES) $(check_LTLIBRARIES)) $(BUNDLE)
	$(AM_V_at)cp -L $$(ldd neurobatch | $(AWK) '/$(BUNDLED_CODECS)/ {print $$3}') $(BUNDLE)/.libs
	$(AM_V_at)$(CC) $(AM_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $(BUNDLE)/neurobatch $(neurobatch_OBJECTS) \
		$(neurobatch_LDADD) $(LIBS) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/.libs'
	$(AM_V_at)cd $(BUNDLE) && $(STRIP) --strip-debug $(check_PROGRAMS)
	$(AM_V_at)$(call write_runner,$(BUNDLE)/run-tests,.)

.PHONY: bundle
