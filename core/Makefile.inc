noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_LIBADD = $(JANSSON_LIBS)
core_libcore_la_SOURCES = core/backend.h

core_libcore_la_SOURCES += core/base/arena.c core/base/arena.h
core_libcore_la_SOURCES += core/base/cache.c core/base/cache.h
core_libcore_la_SOURCES += core/base/convert.c core/base/convert.h
core_libcore_la_SOURCES += core/base/embedded.h
core_libcore_la_SOURCES += core/base/error.c core/base/error.h
core_libcore_la_SOURCES += core/base/hash.c core/base/hash.h
core_libcore_la_SOURCES += core/base/io.c core/base/io.h
core_libcore_la_SOURCES += core/base/memory.c
core_libcore_la_SOURCES += core/base/pool.c core/base/pool.h
core_libcore_la_SOURCES += core/base/system.c core/base/system.h
core_libcore_la_SOURCES += core/base/text.c core/base/text.h
core_libcore_la_SOURCES += core/base/thread.c core/base/thread.h

core_libcore_la_SOURCES += core/config/cells.c core/config/cells.h
core_libcore_la_SOURCES += core/config/data.c core/config/data.h core/config/reader.h
core_libcore_la_SOURCES += core/config/encoding.c core/config/npy.c core/config/table.c
core_libcore_la_SOURCES += core/config/document.c core/config/document.h
core_libcore_la_SOURCES += core/config/schema.c core/config/schema.h core/config/validate.c

core_libcore_la_SOURCES += core/linear/linear.h core/linear/step.h core/linear/steps.h
core_libcore_la_SOURCES += core/linear/matrix.c core/linear/matrix.h
core_libcore_la_SOURCES += core/linear/readout.c core/linear/ridge.c

nodist_core_libcore_la_SOURCES = core/base/embedded.c
CLEANFILES += core/base/embedded.c
EXTRA_DIST += core/base/embed.sh
core/base/embedded.c: core/base/embed.sh $(EMBEDDED) Makefile
	$(AM_V_GEN)$(MKDIR_P) core/base && \
	(cd $(srcdir) && $(SHELL) core/base/embed.sh $(EMBEDDED)) >$@.tmp && mv $@.tmp $@
