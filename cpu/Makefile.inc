# Append sources and headers to cpu_libcpu_la_SOURCES, and kernel text to EMBEDDED.
noinst_LTLIBRARIES += cpu/libcpu.la
cpu_libcpu_la_SOURCES = cpu/cpu.c cpu/cpu.h cpu/device.h
cpu_libcpu_la_SOURCES += cpu/compiler.c cpu/compiler.h
cpu_libcpu_la_SOURCES += cpu/find_compilers.c
cpu_libcpu_la_SOURCES += cpu/kernels.c
cpu_libcpu_la_SOURCES += cpu/lapack.c
cpu_libcpu_la_SOURCES += cpu/loader.c cpu/loader.h
cpu_libcpu_la_SOURCES += cpu/processor.c cpu/processor.h

EMBEDDED += cpu/kernel/frame.h cpu/kernel/scalar.h cpu/kernel/vector.h cpu/kernel/vector_math.h
EMBEDDED += cpu/kernel/vector_float64.h
EMBEDDED += cpu/kernel/vector_normals.h
EMBEDDED += cpu/kernel/exp2.h cpu/kernel/exp64.h cpu/kernel/products.h
