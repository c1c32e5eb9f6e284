# Append sources and headers to plugin_libplugin_la_SOURCES.
noinst_LTLIBRARIES += plugin/libplugin.la
plugin_libplugin_la_SOURCES = plugin/devices.h
plugin_libplugin_la_SOURCES += plugin/arrays.c
plugin_libplugin_la_SOURCES += plugin/batch.c plugin/batch.h
plugin_libplugin_la_SOURCES += plugin/checkpoint.c
plugin_libplugin_la_SOURCES += plugin/description.c
plugin_libplugin_la_SOURCES += plugin/engine.c plugin/engine.h
plugin_libplugin_la_SOURCES += plugin/footprint.c plugin/footprint.h
plugin_libplugin_la_SOURCES += plugin/frame.c plugin/frame.h
plugin_libplugin_la_SOURCES += plugin/gradient.c plugin/gradient.h
plugin_libplugin_la_SOURCES += plugin/jobs.c plugin/jobs.h
plugin_libplugin_la_SOURCES += plugin/launch.c plugin/launch.h
plugin_libplugin_la_SOURCES += plugin/manifest.c plugin/manifest.h
plugin_libplugin_la_SOURCES += plugin/migration.c plugin/migration.h
plugin_libplugin_la_SOURCES += plugin/neurobatch.c
plugin_libplugin_la_SOURCES += plugin/queue.c plugin/queue.h
plugin_libplugin_la_SOURCES += plugin/result.c plugin/result.h
plugin_libplugin_la_SOURCES += plugin/ridge.c plugin/ridge.h
plugin_libplugin_la_SOURCES += plugin/runtime.c plugin/runtime.h
plugin_libplugin_la_SOURCES += plugin/shapes.c plugin/shapes.h
plugin_libplugin_la_SOURCES += plugin/spikes.c plugin/spikes.h
plugin_libplugin_la_SOURCES += plugin/staging.c plugin/staging.h
plugin_libplugin_la_SOURCES += plugin/stopping.c plugin/stopping.h
plugin_libplugin_la_SOURCES += plugin/tape.c plugin/tape.h
plugin_libplugin_la_SOURCES += plugin/timing.c plugin/timing.h
plugin_libplugin_la_SOURCES += plugin/wiring.c plugin/wiring.h
plugin_libplugin_la_SOURCES += plugin/writer.c plugin/writer.h

# The file that chooses the back end is the library's only own source, so that a test library can
# link $(INTERNALS) and $(PLUGIN_LDFLAGS) with another.
lib_LTLIBRARIES = libneurobatch.la
libneurobatch_la_SOURCES = plugin/devices.c
libneurobatch_la_LIBADD = $(INTERNALS)
libneurobatch_la_LDFLAGS = $(PLUGIN_LDFLAGS) -version-info 1:0:0
EXTRA_libneurobatch_la_DEPENDENCIES = plugin/neurobatch.map

# nodelete: frames and the compilers' libraries may outlive a host's dlclose.
PLUGIN_LDFLAGS = -Wl,--version-script=$(srcdir)/plugin/neurobatch.map -Wl,-z,nodelete

include_HEADERS = include/neurobatch.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = neurobatch.pc
EXTRA_DIST += plugin/neurobatch.map
