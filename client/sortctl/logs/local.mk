# sortctl logs, and the reading of files, which it extends to archives.
client_sortctl_libctl_la_SOURCES += \
	client/sortctl/io/archive_reader.c client/sortctl/io/archive_reader.h \
	client/sortctl/io/codecs.c client/sortctl/io/codecs.h \
	client/sortctl/io/decompress.c client/sortctl/io/decompress.h \
	client/sortctl/io/input.c client/sortctl/io/input.h \
	client/sortctl/logs/annotate.c client/sortctl/logs/annotate.h \
	client/sortctl/logs/calendar.h \
	client/sortctl/logs/candidate.c client/sortctl/logs/candidate.h \
	client/sortctl/logs/continuations.c client/sortctl/logs/continuations.h \
	client/sortctl/logs/datetime.c client/sortctl/logs/datetime.h \
	client/sortctl/logs/detect.c client/sortctl/logs/detect.h \
	client/sortctl/logs/detect_csv.c client/sortctl/logs/detect_csv.h \
	client/sortctl/logs/detect_json.c client/sortctl/logs/detect_json.h \
	client/sortctl/logs/duration.c client/sortctl/logs/duration.h \
	client/sortctl/logs/explain.c client/sortctl/logs/explain.h \
	client/sortctl/logs/field.c client/sortctl/logs/field.h \
	client/sortctl/logs/field_candidate.c client/sortctl/logs/field_candidate.h \
	client/sortctl/logs/instants.c client/sortctl/logs/instants.h \
	client/sortctl/logs/key_values.c client/sortctl/logs/key_values.h \
	client/sortctl/logs/layouts.c client/sortctl/logs/layouts.h \
	client/sortctl/logs/line_parser.c client/sortctl/logs/line_parser.h \
	client/sortctl/logs/log_file.c client/sortctl/logs/log_file.h \
	client/sortctl/logs/log_format.h \
	client/sortctl/logs/log_records.c client/sortctl/logs/log_records.h \
	client/sortctl/logs/logs.c \
	client/sortctl/logs/messages.c client/sortctl/logs/messages.h \
	client/sortctl/logs/mixed_layouts.c client/sortctl/logs/mixed_layouts.h \
	client/sortctl/logs/options.c client/sortctl/logs/options.h \
	client/sortctl/logs/origin.c client/sortctl/logs/origin.h \
	client/sortctl/logs/prescan.c client/sortctl/logs/prescan.h \
	client/sortctl/logs/same_day.h \
	client/sortctl/logs/source.c client/sortctl/logs/source.h \
	client/sortctl/logs/timestamp.c client/sortctl/logs/timestamp.h \
	client/sortctl/logs/votes.c client/sortctl/logs/votes.h \
	client/sortctl/logs/wall_clock.c client/sortctl/logs/wall_clock.h \
	client/sortctl/logs/words.c client/sortctl/logs/words.h \
	client/sortctl/logs/years.c client/sortctl/logs/years.h \
	client/sortctl/logs/zone.c client/sortctl/logs/zone.h \
	client/sortctl/logs/zone_designator.c client/sortctl/logs/zone_designator.h \
	client/sortctl/logs/bundle/location.c client/sortctl/logs/bundle/location.h \
	client/sortctl/logs/bundle/log_list.c client/sortctl/logs/bundle/log_list.h \
	client/sortctl/logs/bundle/rotation.c client/sortctl/logs/bundle/rotation.h \
	client/sortctl/logs/bundle/series.c client/sortctl/logs/bundle/series.h \
	client/sortctl/logs/stream/feed.c client/sortctl/logs/stream/feed.h \
	client/sortctl/logs/stream/follow.c client/sortctl/logs/stream/follow.h \
	client/sortctl/logs/stream/merge.c client/sortctl/logs/stream/merge.h \
	client/sortctl/logs/stream/ordered.c client/sortctl/logs/stream/ordered.h \
	client/sortctl/logs/stream/radix_order.c client/sortctl/logs/stream/radix_order.h \
	client/sortctl/logs/stream/reorder_buffer.c client/sortctl/logs/stream/reorder_buffer.h \
	client/sortctl/logs/stream/stream.c client/sortctl/logs/stream/stream.h \
	client/sortctl/logs/stream/wait.c client/sortctl/logs/stream/wait.h \
	client/sortctl/logs/stream/window.c client/sortctl/logs/stream/window.h
