# NB_CHECK finds the Check test framework. It is linked statically where that is possible, so that
# bundled tests run on machines that lack it.
AC_DEFUN([NB_CHECK], [
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes],
  [AC_MSG_WARN([Check 0.15 or later was not found, so "make check" will not work])])
AS_IF([test "$have_check" = yes], [
  AC_MSG_CHECKING([whether Check can be linked statically])
  static_check=
  for flag in $CHECK_LIBS; do
    AS_CASE([$flag], [-lcheck*|-lsubunit], [flag=`echo "$flag.a" | sed s,^-l,-l:lib,`])
    static_check="$static_check $flag"
  done
  libs_before=$LIBS
  LIBS="$static_check $LIBS"
  AC_LINK_IFELSE([AC_LANG_CALL([], [srunner_run])],
    [CHECK_LIBS=$static_check; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
  LIBS=$libs_before
])
])
