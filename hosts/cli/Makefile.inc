# Append the program to bin_PROGRAMS and its page to dist_man_MANS, and set neurobatch_SOURCES and
# neurobatch_LDADD: the default LDADD is the tests'.
