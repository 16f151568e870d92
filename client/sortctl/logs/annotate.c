/* It runs on all cores, so it formats instants itself: gmtime_r() takes a lock. */
#include "client/sortctl/logs/annotate.h"

#include "client/sortctl/logs/calendar.h"

#define STAMP_FORM "0000-00-00T00:00:00.000000000Z "

/* Writes the value's digits so that they end here, over zeros. */
static void put_digits(char *end, int64_t value)
{
    for (; value; value /= 10)
        *--end = (char)('0' + value % 10);
}

static void format_stamp(int64_t ns, char *text)
{
    int64_t day = floor_divide(ns, DAY_NS);
    int64_t clock_ns = (int64_t)(ns - (__int128)day * DAY_NS);
    int64_t clock_s = clock_ns / SECOND_NS;
    int year = (int)(1970 + floor_divide(day, 365) + 1);
    int month = 12;

    while (calendar_days(year, 1, 1) > day)
        year--;
    while (calendar_days(year, month, 1) > day)
        month--;
    put_digits(text + strlen("0000"), year);
    put_digits(text + strlen("0000-00"), month);
    put_digits(text + strlen("0000-00-00"), day - calendar_days(year, month, 1) + 1);
    put_digits(text + strlen("0000-00-00T00"), clock_s / 3600);
    put_digits(text + strlen("0000-00-00T00:00"), clock_s / 60 % 60);
    put_digits(text + strlen("0000-00-00T00:00:00"), clock_s % 60);
    put_digits(text + strlen("0000-00-00T00:00:00.000000000"), clock_ns % SECOND_NS);
}

/* The stamp and the label may be empty. */
static void write_lines(struct output_block *block, const char *stamp, const char *label,
                        struct substr lines)
{
    while (lines.begin < lines.end) {
        const char *next = next_line(lines.begin);

        block_write(block, stamp, strlen(stamp));
        block_write(block, label, strlen(label));
        block_write(block, ": ", *label ? 2 : 0);
        block_write(block, lines.begin, (size_t)(next - lines.begin));
        lines.begin = next;
    }
}

static void write_entry(const struct log_annotator *log, struct output_block *block,
                        size_t file_number, int64_t ns, struct substr lines)
{
    char stamp[] = STAMP_FORM;

    if (log->options->stamp)
        format_stamp(ns, stamp);
    write_lines(block, log->options->stamp ? stamp : "",
                log->options->label ? log->list->logs[file_number]->location.name : "", lines);
}

static void write_header(const struct annotator *annotator, struct output_block *block,
                         const struct header_lines *header)
{
    const struct log_annotator *log = (const struct log_annotator *)annotator;

    write_lines(block, "", log->options->label ? header->file_name : "", header->lines);
}

static void write_record(const struct annotator *annotator, struct output_block *block,
                         const struct record_batch *batch, size_t position)
{
    write_entry((const struct log_annotator *)annotator, block, batch_file_number(batch, position),
                (int64_t)batch->records.words[position], records_get(&batch->records, position));
}

/* The key is the typed keyer's: the instant with its sign flipped, and with -r every bit. */
static void write_merged(const struct annotator *annotator, struct output_block *block,
                         const struct spill_header *header, struct substr record)
{
    const struct log_annotator *log = (const struct log_annotator *)annotator;
    uint64_t flipped = log->options->reverse ? INT64_MAX : (uint64_t)INT64_MIN;

    write_entry(log, block, header->tag, (int64_t)(header->key ^ flipped), record);
}

struct log_annotator log_annotator(const struct log_list *list, const struct logs_options *options)
{
    return (struct log_annotator){{write_header, write_record, write_merged}, list, options};
}
