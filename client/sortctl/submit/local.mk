# sortctl submit, and its readers of numbers and arrays.
client_sortctl_libctl_la_SOURCES += \
	client/sortctl/arrays/joined_files.c client/sortctl/arrays/joined_files.h \
	client/sortctl/arrays/npy.c client/sortctl/arrays/npy.h \
	client/sortctl/arrays/segments.c client/sortctl/arrays/segments.h \
	client/sortctl/numbers/cells.c client/sortctl/numbers/cells.h \
	client/sortctl/numbers/convert.c client/sortctl/numbers/convert.h \
	client/sortctl/numbers/decimal.c client/sortctl/numbers/decimal.h \
	client/sortctl/numbers/decimal_bytes.c client/sortctl/numbers/decimal_bytes.h \
	client/sortctl/numbers/decimal_keys.c client/sortctl/numbers/decimal_keys.h \
	client/sortctl/numbers/errors.c client/sortctl/numbers/errors.h \
	client/sortctl/numbers/parse.c client/sortctl/numbers/parse.h \
	client/sortctl/numbers/source.c client/sortctl/numbers/source.h \
	client/sortctl/numbers/table_header.c client/sortctl/numbers/table_header.h \
	client/sortctl/numbers/table_keyer.c client/sortctl/numbers/table_keyer.h \
	client/sortctl/submit/binary.c client/sortctl/submit/binary.h \
	client/sortctl/submit/options.c client/sortctl/submit/options.h \
	client/sortctl/submit/submit.c
