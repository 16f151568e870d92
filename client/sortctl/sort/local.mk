# sortctl sort, the drop-in for GNU sort.
client_sortctl_libctl_la_SOURCES += \
	client/sortctl/sort/collation.c client/sortctl/sort/collation.h \
	client/sortctl/sort/encodings.c client/sortctl/sort/encodings.h \
	client/sortctl/sort/hash.c client/sortctl/sort/hash.h \
	client/sortctl/sort/help.h \
	client/sortctl/sort/key.c client/sortctl/sort/key.h \
	client/sortctl/sort/line_counts.c client/sortctl/sort/line_counts.h \
	client/sortctl/sort/line_keyer.c client/sortctl/sort/line_keyer.h \
	client/sortctl/sort/line_sort.c client/sortctl/sort/line_sort.h \
	client/sortctl/sort/locale.c client/sortctl/sort/locale.h \
	client/sortctl/sort/merge_sort.c client/sortctl/sort/merge_sort.h \
	client/sortctl/sort/offset_value_code.h \
	client/sortctl/sort/options.c client/sortctl/sort/options.h \
	client/sortctl/sort/ordering.c client/sortctl/sort/ordering.h \
	client/sortctl/sort/overwrite.c client/sortctl/sort/overwrite.h \
	client/sortctl/sort/sort.c \
	client/sortctl/sort/streams.c client/sortctl/sort/streams.h \
	client/sortctl/sort/version.c \
	client/sortctl/sort/word_sort.c client/sortctl/sort/word_sort.h
