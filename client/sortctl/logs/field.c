/* Unescapes and unwraps field values, and lists the names that loggers give their times. */
#include "client/sortctl/logs/field.h"

#include <stdlib.h>

#include "client/sortctl/io/row.h"
#include "client/sortctl/io/text.h"
#include "client/sortctl/logs/datetime.h"
#include "client/sortctl/logs/words.h"

/* JSON's writers escape some marks that stamps have, as "\/" and "\u002B". */
static void value_copy(struct field_value *value, struct substr from)
{
    const size_t room = sizeof value->text - TEXT_SLACK_BYTES - 2;
    size_t plain = MIN(substr_size(from), room - MIN(value->size, room));

    if (!memchr(from.begin, '\\', plain)) {
        memcpy(value->text + value->size, from.begin, plain);
        value->size += plain;
        from.begin += plain;
    }
    while (from.begin < from.end && value->size < room) {
        char byte = *from.begin++;

        if (byte == '\\' && substr_size(from) >= 5 && memcmp(from.begin, "u00", 3) == 0) {
            byte = (char)strtol((char[]){from.begin[3], from.begin[4], '\0'}, NULL, 16);
            from.begin += 5;
        } else if (byte == '\\' && substr_size(from) && *from.begin == '/') {
            byte = *from.begin++;
        }
        value->text[value->size++] = byte;
    }
    memset(value->text + value->size, '\n', TEXT_SLACK_BYTES + 1);
}

void field_value_init(struct field_value *value, struct substr origin)
{
    value->origin = trim_blanks(origin);
    value->size = 0;
    value_copy(value, value->origin);
}

/* Writes seconds and nanoseconds as one epoch, if both are counts. */
static void join_epoch(struct field_value *value, struct substr seconds, struct substr nanos)
{
    static const char zeros[] = ".000000000";

    if (!substr_size(seconds) || substr_size(nanos) >= strlen(zeros) ||
        skip_digits(nanos.begin) < nanos.end)
        return;
    value->size = 0;
    value_copy(value, seconds);
    value_copy(value, (struct substr){zeros, zeros + strlen(zeros) - substr_size(nanos)});
    value_copy(value, nanos);
}

/*
 * MongoDB wraps a time in "$date", and that perhaps in "$numberLong". log4j2, protobuf and Rust
 * give its seconds and nanoseconds apart.
 */
static void unwrap(struct field_value *value)
{
    static const char *const wrappers[] = {"$date", "$numberLong"};
    static const char *const second_keys[] = {"epochSecond", "seconds", "secs_since_epoch"};
    static const char *const nano_keys[] = {"nanoOfSecond", "nano", "nanos", "nanos_since_epoch"};
    struct key_values pairs = key_values_start(value->origin, true);
    struct substr seconds = {pairs.at, pairs.at};
    struct substr nanos = seconds;

    for (size_t depth = 0; depth < ARRAY_LENGTH(wrappers) && key_values_next(&pairs);) {
        if (is_listed(pairs.key, second_keys, ARRAY_LENGTH(second_keys))) {
            seconds = pairs.value;
        } else if (is_listed(pairs.key, nano_keys, ARRAY_LENGTH(nano_keys))) {
            nanos = pairs.value;
        } else if (is_listed(pairs.key, wrappers, ARRAY_LENGTH(wrappers))) {
            field_value_init(value, pairs.value);
            if (*value->text != '{')
                return;
            pairs = key_values_start(value->origin, true);
            depth++;
        }
    }
    join_epoch(value, seconds, nanos);
}

void field_value_init_nested(struct field_value *value, struct substr origin)
{
    field_value_init(value, origin);
    if (*value->text == '{' && *value->origin.begin == '{')
        unwrap(value);
}

void field_value_append(struct field_value *value, char separator, struct substr origin)
{
    value->text[value->size++] = separator;
    value->origin.begin = MIN(value->origin.begin, origin.begin);
    value->origin.end = MAX(value->origin.end, origin.end);
    value_copy(value, origin);
}

bool field_value_read(const struct field_value *value, const struct stamp_layout *layout,
                      bool month_first, struct timestamp *stamp)
{
    if (layout->traits & LAYOUT_FROM_OPTION)
        return timestamp_search(layout, value->text, stamp);
    if (!timestamp_read(layout, month_first, value->text + (*value->text == '['), stamp))
        return false;

    /* An epoch or a date could be the start of a longer stamp, so it must fill the value. */
    if (layout->traits & (LAYOUT_EPOCH | LAYOUT_DATE_ONLY))
        return *stamp->text.end == '\n';
    return words_is_whole(stamp->text);
}

bool field_is_clock(struct substr origin)
{
    struct datetime datetime = {0};
    struct field_value value;

    if (!has_clock(origin))
        return false;
    field_value_init(&value, origin);

    const char *end = datetime_read_clock(value.text, &datetime);

    if (end && *end != '\n')
        end = designator_read(end, true, &datetime.zone);
    return end && *end == '\n';
}

bool field_name_is_usual(struct substr name)
{
    static const char *const usual[] = {
        "time",
        "ts",
        "timestamp",
        "@timestamp",
        "@t",
        "t",
        "date",
        "datetime",
        "date_time",
        "asctime",
        "eventtime",
        "event_time",
        "time_local",
        "timemillis",
        "time_iso8601",
        "_time",
        "logtime",
        "instant",
        "__realtime_timestamp",
        "timeunixnano",
        "time_unix_nano",
    };

    return is_listed(name, usual, ARRAY_LENGTH(usual));
}

static bool contains_any(struct substr name, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (contains_any_case(name, words[i]))
            return true;
    }
    return false;
}

const struct time_keys *field_find_time_keys(struct substr name, struct key_values record)
{
    static const struct time_keys known[] = {
        {"_SOURCE_REALTIME_TIMESTAMP", "__REALTIME_TIMESTAMP", false}, /* journald */
        {"timeUnixNano", "observedTimeUnixNano", false},               /* OpenTelemetry */
        {"time_unix_nano", "observed_time_unix_nano", false},
        {"Timestamp", "ObservedTimestamp", false},
        {"timestamp", "observed_timestamp", false},
        {"time", "observedTime", false},
        {"time", "observed_time", false},
        {"timereported", "timegenerated", true}, /* rsyslog */
        {"timeNano", "time", true},              /* Docker's events, whose "time" is rounded */
    };

    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        struct key_values pairs = record;

        if (equals_any_case(name, known[i].observed) &&
            (!known[i].needs_both || key_values_seek(&pairs, substr_of(known[i].event))))
            return &known[i];
    }
    return NULL;
}

bool field_name_suggests_data(struct substr name)
{
    static const char *const words[] = {"expir", "deadline", "until", "valid",  "birth",
                                        "next",  "schedul",  "after", "before", "due_"};

    return contains_any(name, words, ARRAY_LENGTH(words));
}

bool field_name_has_small_unit(struct substr name)
{
    static const char *const units[] = {"ns", "us", "ms", "nanos", "micros", "millis"};

    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        size_t length = strlen(units[i]);
        const char *unit = substr_size(name) > length ? name.end - length : NULL;

        if (unit && skip_word(unit, units[i]) && (*unit <= 'Z' || !is_letter(unit[-1])))
            return true;
    }
    return false;
}

bool field_name_suggests_event(struct substr name)
{
    static const char *const words[] = {"event", "creat",  "occur",  "generat", "emit",
                                        "sent",  "logged", "source", "happen",  "time"};

    return contains_any(name, words, ARRAY_LENGTH(words));
}

bool field_name_suggests_observation(struct substr name)
{
    static const char *const words[] = {"observ",    "receiv",  "ingest",
                                        "collected", "indexed", "indextime"};

    return contains_any(name, words, ARRAY_LENGTH(words));
}

bool field_name_suggests_duration(struct substr name)
{
    static const char *const words[] = {
        "elapsed", "duration", "latency", "took",  "taken", "spent",   "uptime", "runtime",
        "timeout", "lifetime", "total",   "cpu",   "wait",  "idle",    "delay",  "interval",
        "exec",    "process",  "respon",  "query", "lock_", "monoton", "offset", "ttl",
    };

    return contains_any(name, words, ARRAY_LENGTH(words)) && !contains_any_case(name, "_at") &&
           !contains_any_case(name, "edat") && !contains_any_case(name, "clock") &&
           !contains_any_case(name, "start") &&
           (!contains_any_case(name, "stamp") || contains_any_case(name, "monoton"));
}

/* "edat" ends names such as loggedAt. */
bool field_name_suggests_time(struct substr name)
{
    static const char *const words[] = {"time", "date", "epoch", "stamp", "creat", "_at",
                                        "_ts",  "when", "start", "unix",  "edat"};
    static const char *const whole_names[] = {"at", "logged", "msec"};

    return is_listed(name, whole_names, ARRAY_LENGTH(whole_names)) ||
           (contains_any(name, words, ARRAY_LENGTH(words)) && !field_name_suggests_duration(name));
}

bool field_name_suggests_clock(struct substr name)
{
    static const char *const words[] = {"time", "clock", "zeit", "heure", "hora"};

    return contains_any(name, words, ARRAY_LENGTH(words)) && !field_name_suggests_duration(name);
}
