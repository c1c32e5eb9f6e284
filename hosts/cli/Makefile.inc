# The command line loads the library with dlopen, so it links none of the project.
bin_PROGRAMS += neurobatch
dist_man_MANS += hosts/cli/neurobatch.1
neurobatch_CPPFLAGS = $(AM_CPPFLAGS) -DLIBRARY_FOLDER='"$(libdir)"'
neurobatch_LDADD = $(JANSSON_LIBS)
neurobatch_SOURCES = hosts/cli/commands.h
neurobatch_SOURCES += hosts/cli/check.c
neurobatch_SOURCES += hosts/cli/checkpoint.c hosts/cli/checkpoint.h
neurobatch_SOURCES += hosts/cli/csv.c hosts/cli/csv.h
neurobatch_SOURCES += hosts/cli/files.c hosts/cli/files.h
neurobatch_SOURCES += hosts/cli/job.c hosts/cli/job.h
neurobatch_SOURCES += hosts/cli/layout.c hosts/cli/layout.h
neurobatch_SOURCES += hosts/cli/library.c hosts/cli/library.h
neurobatch_SOURCES += hosts/cli/listings.c
neurobatch_SOURCES += hosts/cli/main.c
neurobatch_SOURCES += hosts/cli/messages.c hosts/cli/messages.h
neurobatch_SOURCES += hosts/cli/options.c hosts/cli/options.h
neurobatch_SOURCES += hosts/cli/run.c
neurobatch_SOURCES += hosts/cli/settings.c hosts/cli/settings.h
neurobatch_SOURCES += hosts/cli/signals.c hosts/cli/signals.h
neurobatch_SOURCES += hosts/cli/sizing.c hosts/cli/sizing.h
neurobatch_SOURCES += hosts/cli/slice.c hosts/cli/slice.h
neurobatch_SOURCES += hosts/cli/spikes.c hosts/cli/spikes.h
neurobatch_SOURCES += hosts/cli/store.c hosts/cli/store.h
neurobatch_SOURCES += hosts/cli/summary.c hosts/cli/summary.h
neurobatch_SOURCES += hosts/cli/table.c hosts/cli/table.h
neurobatch_SOURCES += hosts/cli/text.c hosts/cli/text.h
neurobatch_SOURCES += hosts/cli/zarr.c hosts/cli/zarr.h
