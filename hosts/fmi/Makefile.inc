# The FMI adapter. `python -m neurobatch fmu` finds it beside the plugin, and packs both.
lib_LTLIBRARIES += libneurobatch_fmi.la
libneurobatch_fmi_la_SOURCES = hosts/fmi/fmi3.h hosts/fmi/lifecycle.c hosts/fmi/plugin.c \
	hosts/fmi/plugin.h hosts/fmi/states.c hosts/fmi/unit.c hosts/fmi/unit.h \
	hosts/fmi/unsupported.c hosts/fmi/variables.c
libneurobatch_fmi_la_LIBADD = $(JANSSON_LIBS)
libneurobatch_fmi_la_LDFLAGS = -module -avoid-version -export-symbols-regex '^fmi3'
