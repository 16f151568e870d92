/*
 * Feeds mangled logs and numbers to sortctl's parsers. Each text lies in a block of its own size,
 * so the sanitizers see any read beyond it. FUZZ_ROUNDS asks for a longer run.
 */
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/io/text.h"
#include "client/sortctl/logs/detect.h"
#include "client/sortctl/logs/mixed_layouts.h"
#include "client/sortctl/numbers/parse.h"
#include "tests/support/harness.h"

#define DEFAULT_ROUNDS 4000
#define MAX_BYTES 2048

static const char *const samples[] = {
    "2024-05-14T10:00:00.123456789+02:00 INFO a\n\tat b\n2262-04-11 23:47:16,854 CEST c\n",
    "<165>1 1677-09-21T00:12:43Z a\n<30>Feb 29 23:59:60 h b\nDec 31 11:59:59 PM GMT+2 c\n",
    "1.2.3.4 - - [14/May/2024:10:00:00 -0700] \"GET /\"\n[Tue May 14 10:00:00.9 2024] [a] b\n",
    "\033[31mWARN\033[0m 25.03.2024 9:00:00:5 a\nI0514 10:00:00.000005 1 b\n20240514T100000Z\n",
    "{\"a\":[{\"b\":\"\\\"\"}],\"t\":{\"$date\":\"2024\\/05\\/14 10:00\\u002B01\"}}\n",
    "{\"level\":\"info\",\"ts\":1.7e+09}\n[pod] {\"time\":\"14 May 2024 10:00:00\"}\n",
    "level=info msg=\"a \\\" b\" date=2024-05-14 time=10:00:00 ts=1715680800123456789.5\n",
    "title\nid,date,time\n1,\"a\n\"\"b\",10:00\n2,05/14/2024,10:00\n3,2024-05-14 10:00:00,005\n",
    "{\n  \"a\": {\"ts\": \"}\"},\n  \"ts\": 1715680800\n}\n{\"r\":[{\"ts\":1715680800}]}{\"a\":\n",
    "api-1 | 10:00:00.427.722 PM  UTC +2:00 a\n[pod/a] @400000006643361a00000001 b\n#+1715680800\n",
    "#fields\tts\tx\n1715680800.000010\t-12.5e-3\n99999999999999999999999\tinf\n",
};

static const char *const formats[] = {"%s.%f", "%Y-%j %I:%M:%S:%L %p %z", "%a %b %e %T", "%D%%"};

static uint64_t random_state = 1;

static size_t random_below(size_t limit)
{
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (random_state >> 33) % limit;
}

/* Replaces a few bytes by a piece of some sample, by a digit, or by any byte. */
static size_t mangle(char *bytes, size_t size)
{
    const char *sample = samples[random_below(ARRAY_LENGTH(samples))];
    size_t at = random_below(size + 1);
    size_t removed = random_below(MIN(size - at, 4) + 1);
    char byte = (char)(random_below(2) ? '0' + random_below(10) : random_below(256));
    const char *piece = &byte;
    size_t added = random_below(2);

    if (random_below(3) == 0) {
        piece = sample + random_below(strlen(sample));
        added = random_below(strlen(piece) + 1);
    }
    memmove(bytes + at + added, bytes + at + removed, size - at - removed);
    memcpy(bytes + at, piece, added);
    return size - removed + added;
}

/* The caller frees its start. */
static struct substr make_text(void)
{
    char bytes[MAX_BYTES];
    size_t size = (size_t)(stpcpy(bytes, samples[random_below(ARRAY_LENGTH(samples))]) - bytes);

    for (size_t edits = random_below(8); edits; edits--)
        size = mangle(bytes, size);
    if (!size || bytes[size - 1] != '\n')
        bytes[size++] = '\n';

    char *text = calloc(size + TEXT_SLACK_BYTES, 1);

    memcpy(text, bytes, size);
    return (struct substr){text, text + size};
}

static size_t rounds(void)
{
    const char *asked = getenv("FUZZ_ROUNDS");

    return asked ? strtoul(asked, NULL, 10) : DEFAULT_ROUNDS;
}

/* check's own assertions cost a system call each, even when they hold. */
static void require_within(struct substr inner, struct substr outer)
{
    if (inner.begin < outer.begin || inner.begin >= inner.end || inner.end > outer.end)
        ck_abort_msg("a piece lies outside of: %.*s", (int)substr_size(outer), outer.begin);
}

static size_t read_stamps(struct substr text, const struct log_format *format,
                          struct time_zone *zone)
{
    struct wall_clock wall_clock = {.zone = zone};
    struct year_tracker years = {.year = 2023};
    struct recent_formats recent = {0};
    size_t stamps = 0;

    for (struct log_line line; text.begin < text.end; text.begin = line.next) {
        parse_log_line(format, text, &line);

        bool yearless = format->layout->traits & LAYOUT_YEARLESS;

        if (!line.stamped)
            yearless = mixed_layouts_read(&recent, format, text, &line) == ENTRY_OTHER_YEARLESS;
        require_within((struct substr){text.begin, line.next}, text);
        if (!line.stamped || line.stamp.impossible)
            continue;
        require_within(line.stamp.text, (struct substr){text.begin, line.next});
        if (yearless)
            year_tracker_place(&years, &line.stamp.ns);
        wall_clock_to_instant(&wall_clock, line.stamp.zone, &line.stamp.ns);
        stamps++;
    }
    return stamps;
}

START_TEST(test_logs)
{
    static const struct log_hints fields[] = {
        {0}, {0}, {.field = "ts"}, {.field = "a.ts"}, {.field = "2", .column = 2}};
    struct time_zone *zone = zone_get("Europe/Berlin");
    size_t stamps = 0;

    for (size_t round = rounds(); round; round--) {
        struct substr text = make_text();
        struct stamp_layout *format = layout_new(formats[random_below(ARRAY_LENGTH(formats))]);
        struct log_hints hints = fields[random_below(ARRAY_LENGTH(fields))];

        hints.layout = random_below(4) ? NULL : format;

        struct log_detection detection = detect_format(text, &hints);

        if (detection.status == DETECTED)
            stamps += read_stamps(text, &detection.format, zone);
        free(format);
        free((char *)text.begin);
    }
    ck_assert_uint_gt(stamps, rounds() / 4);
}
END_TEST

START_TEST(test_numbers)
{
    size_t numbers = 0;

    for (size_t round = rounds(); round; round--) {
        struct substr text = make_text();
        struct number_format format = {
            .keys = {{.column = random_below(3)}, {1 + random_below(3), .is_text = true}},
            .key_count = 1 + random_below(2),
            .delimiter = ",\t"[random_below(3)],
            .point = ".,"[random_below(2)],
            .type = (sortd_key_type)random_below(SORTD_BF16 + 1),
        };
        struct number_record entry;
        struct table_text rest = {text, random_below(4), random_below(2)};

        for (; substr_size(rest.lines); rest.lines.begin = entry.record.end) {
            numbers += number_record_parse(&rest, &format, &entry) == NUMBER_OK;
            require_within(entry.record, rest.lines);
        }
        free((char *)text.begin);
    }
    ck_assert_uint_gt(numbers, rounds() / 100);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("fuzz");
    TCase *parsers = harness_case(suite, "parsers");

    tcase_add_test(parsers, test_logs);
    tcase_add_test(parsers, test_numbers);
    return harness_run(suite);
}
