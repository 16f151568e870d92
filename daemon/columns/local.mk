noinst_LTLIBRARIES += daemon/columns/libcolumns.la
daemon_columns_libcolumns_la_SOURCES = \
	daemon/columns/column_view.c daemon/columns/column_view.h \
	daemon/columns/columns.c daemon/columns/columns.h \
	daemon/columns/counting_sort.c daemon/columns/counting_sort.h \
	daemon/columns/dictionary.c daemon/columns/dictionary.h \
	daemon/columns/host_memory.c daemon/columns/host_memory.h \
	daemon/columns/number_words.c daemon/columns/number_words.h \
	daemon/columns/prefix_tree.c daemon/columns/prefix_tree.h \
	daemon/columns/refine_alone.c daemon/columns/refine_alone.h \
	daemon/columns/refine_together.c daemon/columns/refine_together.h \
	daemon/columns/small_keys.c daemon/columns/small_keys.h \
	daemon/columns/sorted_words.h \
	daemon/columns/string_ranks.c daemon/columns/string_ranks.h \
	daemon/columns/string_words.c daemon/columns/string_words.h \
	daemon/columns/table.c daemon/columns/table.h \
	daemon/columns/table_job.c daemon/columns/table_job.h
daemon_columns_libcolumns_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize
