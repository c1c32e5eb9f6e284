# Append sources and headers to cpu_libcpu_la_SOURCES, and kernel text to EMBEDDED.
noinst_LTLIBRARIES += cpu/libcpu.la
cpu_libcpu_la_SOURCES =
