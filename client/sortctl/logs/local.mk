# sortctl logs, and the reading of files, which it extends to archives.
client_sortctl_libctl_la_SOURCES += \
	client/sortctl/io/decompress.c client/sortctl/io/decompress.h \
	client/sortctl/io/input.c client/sortctl/io/input.h \
	client/sortctl/logs/calendar.h \
	client/sortctl/logs/candidate.c client/sortctl/logs/candidate.h \
	client/sortctl/logs/datetime.c client/sortctl/logs/datetime.h \
	client/sortctl/logs/detect.c client/sortctl/logs/detect.h \
	client/sortctl/logs/detect_csv.c client/sortctl/logs/detect_csv.h \
	client/sortctl/logs/explain.c client/sortctl/logs/explain.h \
	client/sortctl/logs/field.c client/sortctl/logs/field.h \
	client/sortctl/logs/key_values.c client/sortctl/logs/key_values.h \
	client/sortctl/logs/layouts.c client/sortctl/logs/layouts.h \
	client/sortctl/logs/line_parser.c client/sortctl/logs/line_parser.h \
	client/sortctl/logs/log_file.c client/sortctl/logs/log_file.h \
	client/sortctl/logs/log_format.h \
	client/sortctl/logs/log_records.c client/sortctl/logs/log_records.h \
	client/sortctl/logs/logs.c \
	client/sortctl/logs/options.c client/sortctl/logs/options.h \
	client/sortctl/logs/source.c client/sortctl/logs/source.h \
	client/sortctl/logs/timestamp.c client/sortctl/logs/timestamp.h \
	client/sortctl/logs/wall_clock.c client/sortctl/logs/wall_clock.h \
	client/sortctl/logs/words.c client/sortctl/logs/words.h \
	client/sortctl/logs/zone.c client/sortctl/logs/zone.h \
	client/sortctl/logs/zone_designator.c client/sortctl/logs/zone_designator.h
