/* Reads a timestamp from a field of JSON, logfmt or CSV, and judges a field by its name. */
#pragma once

#include "client/sortctl/logs/key_values.h"
#include "client/sortctl/logs/timestamp.h"

/* A copy of a value, unescaped and padded with newlines for timestamp_read(). */
struct field_value {
    struct substr origin;
    size_t size;
    char text[320];
};

void field_value_init(struct field_value *value, struct substr origin);

/* The same for a field of a line, which may be a JSON object that stands for an instant. */
void field_value_init_nested(struct field_value *value, struct substr origin);

/* Adds another field. */
void field_value_append(struct field_value *value, char separator, struct substr origin);

/* Reads the stamp that a value starts with, or that --format finds in it. */
bool field_value_read(const struct field_value *value, const struct stamp_layout *layout,
                      bool month_first, struct timestamp *stamp);

/* Whether a field holds a time of day, perhaps with a zone, and nothing else. */
bool field_is_clock(struct substr origin);

/* Whether loggers use this name, in any case, for the time of a record. */
bool field_name_is_usual(struct substr name);

/* The keys for an event's own time and for when a collector saw it, in one kind of JSON record. */
struct time_keys {
    const char *event;
    const char *observed;
    bool needs_both; /* the second name alone is common in other kinds of record */
};

/* The pair that has this name for the observed time, and fits the record; or NULL. */
const struct time_keys *field_find_time_keys(struct substr name, struct key_values record);

/* Whether it suggests a date that the record is about, such as an expiry. */
bool field_name_suggests_data(struct substr name);

/* Whether it ends in a unit below a second, as time_ns does. */
bool field_name_has_small_unit(struct substr name);

/* Whether it suggests when a record was collected, or when its event happened. */
bool field_name_suggests_observation(struct substr name);
bool field_name_suggests_event(struct substr name);

/* Whether it suggests a length of time, some instant, or a time of day. */
bool field_name_suggests_duration(struct substr name);
bool field_name_suggests_time(struct substr name);
bool field_name_suggests_clock(struct substr name);
