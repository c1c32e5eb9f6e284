noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_LIBADD = $(JANSSON_LIBS)
core_libcore_la_SOURCES = core/backend.h

core_libcore_la_SOURCES += core/base/arena.c core/base/arena.h
core_libcore_la_SOURCES += core/base/cache.c core/base/cache.h
core_libcore_la_SOURCES += core/base/convert.c core/base/convert.h
core_libcore_la_SOURCES += core/base/crc.c core/base/crc.h
core_libcore_la_SOURCES += core/base/embedded.h
core_libcore_la_SOURCES += core/base/error.c core/base/error.h
core_libcore_la_SOURCES += core/base/hash.c core/base/hash.h
core_libcore_la_SOURCES += core/base/io.c core/base/io.h
core_libcore_la_SOURCES += core/base/map.c core/base/map.h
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

core_libcore_la_SOURCES += core/expr/algebra.h
core_libcore_la_SOURCES += core/expr/derivative.c core/expr/derivative.h
core_libcore_la_SOURCES += core/expr/graph.c core/expr/graph.h
core_libcore_la_SOURCES += core/expr/lexer.c core/expr/lexer.h
core_libcore_la_SOURCES += core/expr/ops.c
core_libcore_la_SOURCES += core/expr/optimize.c core/expr/optimize.h
core_libcore_la_SOURCES += core/expr/parser.c core/expr/parser.h
core_libcore_la_SOURCES += core/expr/range.c core/expr/range.h
core_libcore_la_SOURCES += core/expr/reciprocals.c core/expr/reciprocals.h
core_libcore_la_SOURCES += core/expr/relaxation.c core/expr/relaxation.h
core_libcore_la_SOURCES += core/expr/rewrite.c core/expr/rewrite.h
core_libcore_la_SOURCES += core/expr/scaled.c core/expr/scaled.h
core_libcore_la_SOURCES += core/expr/series.c core/expr/series.h
core_libcore_la_SOURCES += core/expr/singular.c core/expr/singular.h

core_libcore_la_SOURCES += core/model/axes.c
core_libcore_la_SOURCES += core/model/digest.c
core_libcore_la_SOURCES += core/model/dynamics.c
core_libcore_la_SOURCES += core/model/entry.c core/model/entry.h
core_libcore_la_SOURCES += core/model/functions.c
core_libcore_la_SOURCES += core/model/groups.c
core_libcore_la_SOURCES += core/model/inputs.c
core_libcore_la_SOURCES += core/model/models.c
core_libcore_la_SOURCES += core/model/network.c core/model/network.h
core_libcore_la_SOURCES += core/model/outputs.c
core_libcore_la_SOURCES += core/model/parts.h
core_libcore_la_SOURCES += core/model/scope.c core/model/scope.h
core_libcore_la_SOURCES += core/model/sweeps.c
core_libcore_la_SOURCES += core/model/terms.c core/model/terms.h
core_libcore_la_SOURCES += core/model/values.c core/model/values.h
core_libcore_la_SOURCES += core/model/variable.c core/model/variable.h

core_libcore_la_SOURCES += core/codegen/blocks.c
core_libcore_la_SOURCES += core/codegen/calendar.c
core_libcore_la_SOURCES += core/codegen/delays.c
core_libcore_la_SOURCES += core/codegen/events.c
core_libcore_la_SOURCES += core/codegen/faults.c
core_libcore_la_SOURCES += core/codegen/homes.c
core_libcore_la_SOURCES += core/codegen/jobs.c
core_libcore_la_SOURCES += core/codegen/layout.c
core_libcore_la_SOURCES += core/codegen/lower.h
core_libcore_la_SOURCES += core/codegen/methods.c
core_libcore_la_SOURCES += core/codegen/moments.c
core_libcore_la_SOURCES += core/codegen/prelude.c
core_libcore_la_SOURCES += core/codegen/print_access.c
core_libcore_la_SOURCES += core/codegen/print_ahead.c
core_libcore_la_SOURCES += core/codegen/print_blocks.c
core_libcore_la_SOURCES += core/codegen/print_loops.c
core_libcore_la_SOURCES += core/codegen/print_nodes.c
core_libcore_la_SOURCES += core/codegen/print_spikes.c
core_libcore_la_SOURCES += core/codegen/print_step.c
core_libcore_la_SOURCES += core/codegen/print_values.c
core_libcore_la_SOURCES += core/codegen/printer.h
core_libcore_la_SOURCES += core/codegen/program.c core/codegen/program.h
core_libcore_la_SOURCES += core/codegen/regions.c
core_libcore_la_SOURCES += core/codegen/results.c
core_libcore_la_SOURCES += core/codegen/samples.c
core_libcore_la_SOURCES += core/codegen/schedule.c
core_libcore_la_SOURCES += core/codegen/solver.c core/codegen/solver.h
core_libcore_la_SOURCES += core/codegen/spike_outputs.c
core_libcore_la_SOURCES += core/codegen/statements.c
core_libcore_la_SOURCES += core/codegen/synapses.c
core_libcore_la_SOURCES += core/codegen/tick.c
core_libcore_la_SOURCES += core/codegen/wiring.c

core_libcore_la_SOURCES += core/linear/linear.h core/linear/step.h core/linear/steps.h
core_libcore_la_SOURCES += core/linear/matrix.c core/linear/matrix.h
core_libcore_la_SOURCES += core/linear/readout.c core/linear/ridge.c

EMBEDDED += core/kernel/draws.h core/kernel/float32.h core/kernel/float64.h
EMBEDDED += core/kernel/launch.h core/kernel/ranlux.h core/kernel/scalar.h

nodist_core_libcore_la_SOURCES = core/base/embedded.c
CLEANFILES += core/base/embedded.c
EXTRA_DIST += core/base/embed.sh
core/base/embedded.c: core/base/embed.sh $(EMBEDDED) Makefile
	$(AM_V_GEN)$(MKDIR_P) core/base && \
	(cd $(srcdir) && $(SHELL) core/base/embed.sh $(EMBEDDED)) >$@.tmp && mv $@.tmp $@
