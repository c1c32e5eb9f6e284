# NB_CUDA finds the CUDA toolkit's headers; its libraries are opened at run time.
# Sets cuda_root (empty without a toolkit), CUDA_CPPFLAGS, NVCC and HAVE_CUDA.
AC_DEFUN([NB_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
  [use the CUDA toolkit in DIR @<:@default: use one if it is found@:>@])], [], [with_cuda=auto])
AC_ARG_VAR([NVCC], [CUDA compiler, for the benchmark's hand-written kernels])

AS_CASE([$with_cuda],
  [no], [set --],
  [yes|auto], [
    nvcc_path=`command -v "${NVCC:-nvcc}"`
    set -- "$CUDA_HOME" "$CUDA_PATH" "${nvcc_path%/bin/*}" /usr/local/cuda /opt/cuda /usr],
  [set -- "$with_cuda"])

AC_MSG_CHECKING([for the headers of CUDA 12 or later])
cuda_root=
for root in "$[]@"; do
  test -n "$root" && test -f "$root/include/cuda.h" && test -f "$root/include/nvrtc.h" || continue
  version=`$AWK '$[]2 == "CUDA_VERSION" { print $[]3; exit }' "$root/include/cuda.h"`
  if test "${version:-0}" -ge 12000; then
    cuda_root=$root
    break
  fi
done
AC_MSG_RESULT([${cuda_root:-no}])

AS_IF([test -n "$cuda_root"], [
  AC_DEFINE([HAVE_CUDA], [1], [Defined if the GPU back end is built.])
  # Naming /usr/include again would reorder the compiler's own folders.
  test "$cuda_root" = /usr || CUDA_CPPFLAGS="-isystem $cuda_root/include"
  AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_root/bin$PATH_SEPARATOR$PATH])
], [test "$with_cuda" != no && test "$with_cuda" != auto], [
  AC_MSG_ERROR([found no cuda.h and nvrtc.h of CUDA 12 or later; give --with-cuda=TOOLKIT_FOLDER])
])
AC_SUBST([CUDA_CPPFLAGS])
AM_CONDITIONAL([HAVE_CUDA], [test -n "$cuda_root"])
AM_CONDITIONAL([HAVE_NVCC], [test -n "$cuda_root" && test -n "$NVCC"])
])
