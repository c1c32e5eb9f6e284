noinst_LTLIBRARIES += core/libcore.la
core_libcore_la_LIBADD = $(JANSSON_LIBS)
core_libcore_la_SOURCES = core/backend.h core/compiler.c core/compiler.h

core_libcore_la_SOURCES += core/base/arena.c core/base/arena.h
core_libcore_la_SOURCES += core/base/cache.c core/base/cache.h
core_libcore_la_SOURCES += core/base/conda.c core/base/conda.h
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
core_libcore_la_SOURCES += core/config/encoding.c core/config/npy.c core/config/arrange.c
core_libcore_la_SOURCES += core/config/table.c core/config/table.h core/config/rows.c
core_libcore_la_SOURCES += core/config/header.c core/config/columns.c core/config/times.c
core_libcore_la_SOURCES += core/config/document.c core/config/document.h
core_libcore_la_SOURCES += core/config/schema.c core/config/schema.h core/config/validate.c

core_libcore_la_SOURCES += core/expr/algebra.h
core_libcore_la_SOURCES += core/expr/derivative.c core/expr/derivative.h
core_libcore_la_SOURCES += core/expr/foreign.c core/expr/foreign.h
core_libcore_la_SOURCES += core/expr/graph.c core/expr/graph.h
core_libcore_la_SOURCES += core/expr/lexer.c core/expr/lexer.h
core_libcore_la_SOURCES += core/expr/ops.c core/expr/ops.h
core_libcore_la_SOURCES += core/expr/parser.c core/expr/parser.h
core_libcore_la_SOURCES += core/expr/polynomial.c core/expr/polynomial.h
core_libcore_la_SOURCES += core/expr/product.c core/expr/product.h
core_libcore_la_SOURCES += core/expr/rewrite.c core/expr/rewrite.h
core_libcore_la_SOURCES += core/expr/singular.c core/expr/singular.h

core_libcore_la_SOURCES += core/model/axes.c
core_libcore_la_SOURCES += core/model/digest.c
core_libcore_la_SOURCES += core/model/dynamics.c
core_libcore_la_SOURCES += core/model/entry.c core/model/entry.h
core_libcore_la_SOURCES += core/model/functions.c
core_libcore_la_SOURCES += core/model/groups.c
core_libcore_la_SOURCES += core/model/indexed.c
core_libcore_la_SOURCES += core/model/inputs.c
core_libcore_la_SOURCES += core/model/models.c
core_libcore_la_SOURCES += core/model/network.c core/model/network.h
core_libcore_la_SOURCES += core/model/outputs.c
core_libcore_la_SOURCES += core/model/parts.h
core_libcore_la_SOURCES += core/model/scope.c core/model/scope.h
core_libcore_la_SOURCES += core/model/sweeps.c
core_libcore_la_SOURCES += core/model/terms.c core/model/terms.h
core_libcore_la_SOURCES += core/model/undecided.c
core_libcore_la_SOURCES += core/model/values.c core/model/values.h
core_libcore_la_SOURCES += core/model/variable.c core/model/variable.h

core_libcore_la_SOURCES += core/tick/build.c
core_libcore_la_SOURCES += core/tick/builder.c core/tick/builder.h
core_libcore_la_SOURCES += core/tick/delays.c
core_libcore_la_SOURCES += core/tick/events.c
core_libcore_la_SOURCES += core/tick/exponential.c core/tick/exponential.h
core_libcore_la_SOURCES += core/tick/faults.c
core_libcore_la_SOURCES += core/tick/methods.c
core_libcore_la_SOURCES += core/tick/moments.c
core_libcore_la_SOURCES += core/tick/refractory.c
core_libcore_la_SOURCES += core/tick/results.c
core_libcore_la_SOURCES += core/tick/samples.c
core_libcore_la_SOURCES += core/tick/sampling.c
core_libcore_la_SOURCES += core/tick/sinks.h
core_libcore_la_SOURCES += core/tick/solver.c core/tick/solver.h
core_libcore_la_SOURCES += core/tick/spike_outputs.c
core_libcore_la_SOURCES += core/tick/statements.c
core_libcore_la_SOURCES += core/tick/tick.c core/tick/tick.h

core_libcore_la_SOURCES += core/passes/arithmetic.c
core_libcore_la_SOURCES += core/passes/limits.c core/passes/limits.h
core_libcore_la_SOURCES += core/passes/optimize.c core/passes/optimize.h
core_libcore_la_SOURCES += core/passes/passes.c core/passes/passes.h
core_libcore_la_SOURCES += core/passes/range.c core/passes/range.h
core_libcore_la_SOURCES += core/passes/reciprocals.c core/passes/reciprocals.h
core_libcore_la_SOURCES += core/passes/relaxation.c core/passes/relaxation.h
core_libcore_la_SOURCES += core/passes/safety.c
core_libcore_la_SOURCES += core/passes/scaled.c core/passes/scaled.h
core_libcore_la_SOURCES += core/passes/secants.c core/passes/secants.h
core_libcore_la_SOURCES += core/passes/series.c core/passes/series.h
core_libcore_la_SOURCES += core/passes/synapses.c
core_libcore_la_SOURCES += core/passes/temporaries.c

core_libcore_la_SOURCES += core/schedule/blocks.c
core_libcore_la_SOURCES += core/schedule/branches.c
core_libcore_la_SOURCES += core/schedule/calendar.c
core_libcore_la_SOURCES += core/schedule/delivery.c
core_libcore_la_SOURCES += core/schedule/draws.c
core_libcore_la_SOURCES += core/schedule/hazards.c
core_libcore_la_SOURCES += core/schedule/histories.c
core_libcore_la_SOURCES += core/schedule/hoist.c
core_libcore_la_SOURCES += core/schedule/homes.c
core_libcore_la_SOURCES += core/schedule/jobs.c core/schedule/jobs.h
core_libcore_la_SOURCES += core/schedule/layout.c
core_libcore_la_SOURCES += core/schedule/legalize.c
core_libcore_la_SOURCES += core/schedule/lowering.c
core_libcore_la_SOURCES += core/schedule/phases.c
core_libcore_la_SOURCES += core/schedule/program.h
core_libcore_la_SOURCES += core/schedule/rings.c
core_libcore_la_SOURCES += core/schedule/schedule.c
core_libcore_la_SOURCES += core/schedule/scheduler.h
core_libcore_la_SOURCES += core/schedule/shadows.c
core_libcore_la_SOURCES += core/schedule/spikes.c
core_libcore_la_SOURCES += core/schedule/stages.c
core_libcore_la_SOURCES += core/schedule/status.c
core_libcore_la_SOURCES += core/schedule/storage.c
core_libcore_la_SOURCES += core/schedule/tables.c
core_libcore_la_SOURCES += core/schedule/windows.c

core_libcore_la_SOURCES += core/print/access.c
core_libcore_la_SOURCES += core/print/blocks.c
core_libcore_la_SOURCES += core/print/loops.c
core_libcore_la_SOURCES += core/print/nodes.c
core_libcore_la_SOURCES += core/print/pieces.c
core_libcore_la_SOURCES += core/print/prelude.c
core_libcore_la_SOURCES += core/print/print.h
core_libcore_la_SOURCES += core/print/printer.h
core_libcore_la_SOURCES += core/print/regions.c
core_libcore_la_SOURCES += core/print/spikes.c
core_libcore_la_SOURCES += core/print/step.c
core_libcore_la_SOURCES += core/print/synapses.c
core_libcore_la_SOURCES += core/print/tick.c
core_libcore_la_SOURCES += core/print/values.c

core_libcore_la_SOURCES += core/linear/linear.h core/linear/step.h core/linear/steps.h
core_libcore_la_SOURCES += core/linear/matrix.c core/linear/matrix.h
core_libcore_la_SOURCES += core/linear/readout.c core/linear/ridge.c

EMBEDDED += core/kernel/builtins.h core/kernel/draws.h core/kernel/float32.h core/kernel/float64.h
EMBEDDED += core/kernel/launch.h core/kernel/ranlux.h core/kernel/scalar.h

nodist_core_libcore_la_SOURCES = core/base/embedded.c
CLEANFILES += core/base/embedded.c
EXTRA_DIST += core/base/embed.sh
core/base/embedded.c: core/base/embed.sh $(EMBEDDED) Makefile
	$(AM_V_GEN)$(MKDIR_P) core/base && \
	(cd $(srcdir) && $(SHELL) core/base/embed.sh $(EMBEDDED)) >$@.tmp && mv $@.tmp $@
