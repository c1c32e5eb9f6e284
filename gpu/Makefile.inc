# Append sources and headers to gpu_libgpu_la_SOURCES, those that need the toolkit under
# HAVE_CUDA, and kernel text to EMBEDDED.
noinst_LTLIBRARIES += gpu/libgpu.la
gpu_libgpu_la_SOURCES = gpu/gpu.h

if HAVE_CUDA
gpu_libgpu_la_SOURCES += gpu/gpu.c gpu/device.h
gpu_libgpu_la_SOURCES += gpu/driver.c gpu/driver.h
gpu_libgpu_la_SOURCES += gpu/kernels.c
gpu_libgpu_la_SOURCES += gpu/libraries.c gpu/libraries.h
gpu_libgpu_la_SOURCES += gpu/linear.c gpu/cublas.h
gpu_libgpu_la_SOURCES += gpu/nvrtc.c gpu/nvrtc.h
gpu_libgpu_la_SOURCES += gpu/pointers.c
gpu_libgpu_la_SOURCES += gpu/staging.c gpu/staging.h
gpu_libgpu_la_SOURCES += gpu/transfer.c
gpu_libgpu_la_SOURCES += gpu/waiting.c
else
gpu_libgpu_la_SOURCES += gpu/absent.c
endif

EMBEDDED += gpu/kernel/conversion.h gpu/kernel/convert.cu
EMBEDDED += core/linear/step.h core/linear/steps.h gpu/kernel/step.cu
EMBEDDED += gpu/kernel/lanes.h gpu/kernel/powers.h gpu/kernel/products.h gpu/kernel/walks.h
EMBEDDED += gpu/kernel/wide.h
