# NB_THREAD_SANITIZER sets THREAD_SANITIZER to the compiler's flags, if a program built with them
# runs. Older runtimes fail on kernels that randomise addresses widely.
AC_DEFUN([NB_THREAD_SANITIZER], [
AC_MSG_CHECKING([for ThreadSanitizer])
THREAD_SANITIZER=-fsanitize=thread
cflags_before=$CFLAGS
CFLAGS="$CFLAGS $THREAD_SANITIZER"
AC_RUN_IFELSE([AC_LANG_PROGRAM()], [], [THREAD_SANITIZER=], [THREAD_SANITIZER=])
CFLAGS=$cflags_before
AC_MSG_RESULT([${THREAD_SANITIZER:-no}])
AC_SUBST([THREAD_SANITIZER])
])
