# Append sources and headers to gpu_libgpu_la_SOURCES, those that need the toolkit under
# HAVE_CUDA, and kernel text to EMBEDDED.
noinst_LTLIBRARIES += gpu/libgpu.la
gpu_libgpu_la_SOURCES =

if HAVE_CUDA
gpu_libgpu_la_SOURCES +=
endif
