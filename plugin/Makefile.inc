# Append sources and headers to plugin_libplugin_la_SOURCES.
noinst_LTLIBRARIES += plugin/libplugin.la
plugin_libplugin_la_SOURCES =
plugin_libplugin_la_SOURCES += plugin/ridge.c plugin/ridge.h

# The file that chooses the back end is the library's only own source, so that a test library can
# link $(INTERNALS) and $(PLUGIN_LDFLAGS) with another.
lib_LTLIBRARIES = libneurobatch.la
libneurobatch_la_SOURCES =
libneurobatch_la_LIBADD = $(INTERNALS)
libneurobatch_la_LDFLAGS = $(PLUGIN_LDFLAGS) -version-info 1:0:0
EXTRA_libneurobatch_la_DEPENDENCIES = plugin/neurobatch.map

# nodelete: frames and the compilers' libraries may outlive a host's dlclose.
PLUGIN_LDFLAGS = -Wl,--version-script=$(srcdir)/plugin/neurobatch.map -Wl,-z,nodelete

include_HEADERS = plugin/neurobatch.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = neurobatch.pc
EXTRA_DIST += plugin/neurobatch.map
