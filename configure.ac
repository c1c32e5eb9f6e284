AC_PREREQ([2.69])
AC_INIT([neurobatch], [0.1.0])
AC_CONFIG_SRCDIR([include/neurobatch.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Autoconf keeps removing core dumps, and would trip over our folder of that name.
rm() {
  if test "$[]1 $[]2" = "-f core"; then shift 2; set -- -f "$[]@"; fi
  command rm "$[]@"
}

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
# For the chunks of results. Only the command line links them.
PKG_CHECK_MODULES([CODECS], [blosc >= 1.16 libisal])
AC_SEARCH_LIBS([dlopen], [dl])
# Not a search, which would fail under -Werror: the compiler knows the prototypes.
LIBS="-lm $LIBS"
NB_CHECK
NB_CUDA
NB_THREAD_SANITIZER

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile neurobatch.pc:plugin/neurobatch.pc.in])
AC_OUTPUT

# Said even under --quiet.
AS_IF([test -n "$cuda_root"],
  [echo "configure: building for the CPU and for CUDA, with the headers in $cuda_root/include"],
  [echo "configure: building for the CPU alone; for a GPU, give --with-cuda=TOOLKIT_FOLDER"])
