/*
 * An entry ends where the next begins, so the last entry of a chunk gets its place only when the
 * chunks are joined.
 */
#include "client/sortctl/logs/log_records.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/candidate.h"
#include "client/sortctl/logs/mixed_layouts.h"
#include "client/sortctl/logs/origin.h"
#include "client/sortctl/logs/same_day.h"

/*
 * Trying every layout on a line is slow. Where it can only lead to a warning, it is done for a
 * chunk's first lines without a stamp, and for two lines in each long series of them.
 */
#define MAX_PROBES 48
#define LONG_SERIES_LINES 32

_Static_assert(LINE_KIND_COUNT <= MAX_LINE_KINDS, "a chunk can note each kind of line");
_Static_assert(sizeof(struct entry_detail) == RECORD_DETAIL_BYTES, "it is a record's detail");

struct log_records_parser {
    struct records *records;
    struct log_file *const *logs;
};

/* One thread's state, as it goes through a chunk. */
struct chunk_parser {
    struct records *records;
    const struct log_progress *progress;
    struct record_chunk chunk; /* a copy, since its neighbours in memory are other threads' */
    bool mixes_layouts;
    bool opens_with_rfc_3339;
    struct same_day same_day;
    struct recent_formats recent;

    /* For the warning that a file which cannot mix layouts seems to. */
    unsigned probes;
    size_t stampless_lines; /* since the last record */
    const char *suspect;    /* the line before, if it looked fairly like a record */
};

static struct log_file *log_of(const struct log_records_parser *parser,
                               const struct text_file *file)
{
    return parser->logs[file - file->text->files];
}

static void probe_line(struct chunk_parser *parser, const char *line)
{
    const char **found = &parser->chunk.first_line[LINE_OTHER_LAYOUT];
    bool in_long_series = ++parser->stampless_lines / 2 == LONG_SERIES_LINES / 2;

    if (*found || is_one_of(*line, " \t\r\n#") ||
        (++parser->probes > MAX_PROBES && !in_long_series))
        return;

    enum candidate_weight weight = candidate_in_line(line, &(struct log_hints){0}).weight;

    if (weight >= WEIGHT_FAIR && parser->stampless_lines > 1 && parser->suspect)
        *found = parser->suspect;
    else if (weight >= WEIGHT_FULL)
        *found = line;
    parser->suspect = weight >= WEIGHT_FAIR ? line : NULL;
}

static void note_unusual_line(const struct log_line *line, const char *at, const char **first_line)
{
    if (line->too_deep)
        note_first_line(first_line, LINE_TOO_DEEP, at);
    if (line->stray_quote)
        note_first_line(first_line, LINE_STRAY_QUOTE, at);
    if (line->displaced)
        note_first_line(first_line, LINE_DISPLACED, at);
    if (line->joined)
        note_first_line(first_line, LINE_JOINED, at);
    if (line->unreadable)
        note_first_line(first_line, LINE_OTHER_LAYOUT, at);
    if (line->stamped && line->stamp.evidence)
        note_first_line(first_line, LINE_EVIDENCE + line->stamp.evidence, at);
    if (line->stamped && line->stamp.impossible)
        note_first_line(first_line, LINE_IMPOSSIBLE, at);
}

static bool repeats_header(const char *header, const char *line)
{
    return substr_compare(trim_blanks(line_at(words_skip_preamble(line))), substr_of(header)) == 0;
}

static enum entry_kind classify_stamped(const struct log_format *format,
                                        const struct log_line *line)
{
    if (line->stamp.impossible)
        return ENTRY_CONTINUATION;
    return line->stamp.spelling == format->spelling || format->container != IN_TEXT ||
                   format->layout->traits & LAYOUT_SLOW_LOG
               ? ENTRY_RECORD
               : ENTRY_OTHER_SPELLING;
}

static enum entry_kind classify_stampless(struct chunk_parser *parser, struct substr text,
                                          struct log_line *line)
{
    const struct log_progress *progress = parser->progress;

    if (progress->header && repeats_header(progress->header, text.begin))
        return ENTRY_HEADER;
    if (parser->mixes_layouts)
        return mixed_layouts_read(&parser->recent, &progress->format, text, line);
    if (!line->displaced && !(progress->format.layout->traits & LAYOUT_SLOW_LOG))
        probe_line(parser, text.begin);
    return ENTRY_CONTINUATION;
}

/* Whether lines that start no record need an entry, as they may not belong to the one before. */
static bool stands_apart(const struct chunk_parser *parser, const char *line)
{
    return line == file_body(parser->chunk.file).begin ||
           substr_size(origin_name(&parser->progress->format, line));
}

static void add_entry(struct chunk_parser *parser, const char *at, int64_t ns,
                      struct entry_detail detail)
{
    struct records *records = parser->records;
    struct record_chunk *chunk = &parser->chunk;
    size_t slot = chunk->first_slot + chunk->count++;

    if (chunk->last_record)
        records_set(records, slot - 1, (struct substr){chunk->last_record, at});
    chunk->last_record = at;
    records->words[slot] = (uint64_t)ns;
    ((struct entry_detail *)records->details)[slot] = detail;
}

static void note_entry(const char **first_line, const char *at, bool stamped,
                       struct entry_detail detail)
{
    note_first_line(first_line, LINE_ENTRY, at);
    if (stamped)
        note_first_line(first_line, LINE_STAMPED, at);
    if (detail.kind != ENTRY_RECORD)
        note_first_line(first_line, LINE_ODD_ENTRY, at);
    if (detail.zone != DESIGNATOR_APPLIED)
        note_first_line(first_line, LINE_WALL_TIME, at);
}

/* Parses the line that starts the text, and returns the next; or NULL if it needs more text. */
static const char *parse_line(struct chunk_parser *parser, struct substr text)
{
    const struct log_format *format = &parser->progress->format;
    struct log_line line;

    parse_log_line(format, text, &line);
    if (line.unfinished && parser->chunk.file->partial)
        return NULL;

    enum entry_kind kind =
        line.stamped ? classify_stamped(format, &line) : classify_stampless(parser, text, &line);
    bool stamped = kind != ENTRY_CONTINUATION && kind != ENTRY_HEADER;
    struct entry_detail detail = {stamped ? line.stamp.zone : DESIGNATOR_APPLIED, kind};

    note_unusual_line(&line, text.begin, parser->chunk.first_line);
    if (stamped)
        parser->stampless_lines = 0;
    if (kind != ENTRY_CONTINUATION || stands_apart(parser, text.begin)) {
        note_entry(parser->chunk.first_line, text.begin, stamped, detail);
        add_entry(parser, text.begin, stamped ? line.stamp.ns : 0, detail);
    }
    if (kind == ENTRY_RECORD && parser->opens_with_rfc_3339 && line.stamp.text.begin == text.begin)
        same_day_learn(&parser->same_day, &line.stamp);
    return line.next;
}

/* Takes lines for as long as they are of the day. Its state is local, and so stays in registers. */
static const char *parse_same_day(struct chunk_parser *parser, const char *at)
{
    const struct same_day day = parser->same_day;
    const struct entry_detail detail = {day.zone, ENTRY_RECORD};
    struct records *records = parser->records;
    struct entry_detail *details = records->details;
    uint64_t *words = records->words;
    const char *end = parser->chunk.lines.end;
    const char *last_entry = parser->chunk.last_record;
    size_t slot = parser->chunk.first_slot + parser->chunk.count;

    for (int64_t ns; at < end && same_day_read(&day, at, &ns); at = next_line(at)) {
        records_set(records, slot - 1, (struct substr){last_entry, at});
        words[slot] = (uint64_t)ns;
        details[slot++] = detail;
        last_entry = at;
    }
    parser->chunk.last_record = last_entry;
    parser->chunk.count = slot - parser->chunk.first_slot;
    return at;
}

static void parse_lines(struct chunk_parser *parser)
{
    struct record_chunk *chunk = &parser->chunk;
    const char *file_end = file_lines(chunk->file).end;
    const char *at = chunk->lines.begin;

    while (at < chunk->lines.end) {
        const char *next = parse_line(parser, (struct substr){at, file_end});

        chunk->incomplete = !next;
        if (!next)
            break;
        at = parser->same_day.is_known ? parse_same_day(parser, next) : next;
        while (at < chunk->lines.end && *at == '\n')
            at++;
    }
    chunk->stop = at;
}

static void parse_chunk(void *context, struct record_chunk *chunk)
{
    const struct log_records_parser *shared = context;
    const struct log_progress *progress = &log_of(shared, chunk->file)->progress;
    const struct log_format *format = &progress->format;

    chunk->stop = chunk->lines.begin;
    if (!progress->detected)
        return;

    struct chunk_parser parser = {
        shared->records,
        progress,
        *chunk,
        mixed_layouts_are_allowed(format),
        .opens_with_rfc_3339 = format->container == IN_TEXT && !format->position.mark &&
                               !format->has_origins && format->layout->traits & LAYOUT_RFC_3339,
    };

    parse_lines(&parser);
    *chunk = parser.chunk;
}

static void join_chunk(void *context, struct record_chunk *chunk)
{
    const struct log_records_parser *parser = context;
    struct log_file_batch *batch = &log_of(parser, chunk->file)->batch;
    struct records *records = parser->records;

    for (unsigned kind = 0; kind < LINE_KIND_COUNT; kind++)
        note_first_line(batch->first_line, kind, chunk->first_line[kind]);
    if (!chunk->count)
        return;

    if (batch->count)
        records_set(records, records->count - 1,
                    (struct substr){batch->last_entry, chunk->first_line[LINE_ENTRY]});
    else
        batch->first = records->count;
    batch->count += chunk->count;
    batch->last_entry = chunk->last_record;
}

/* Ends a file's last entry, and returns the start of the lines that must be parsed again. */
static const char *close_file(struct log_file *log, bool eager)
{
    struct log_file_batch *batch = &log->batch;
    struct records *records = batch->records;
    struct substr body = file_body(batch->file);
    const char *stamped = batch->first_line[LINE_STAMPED];
    const char *end = batch->file->partial ? records->text->leftover : body.end;

    if (!batch->count)
        return log->progress.ignored ? body.end : body.begin;
    records_set(records, batch->first + batch->count - 1, (struct substr){batch->last_entry, end});
    if (!batch->file->partial)
        return end;
    if (!eager) {
        end = batch->last_entry;
        batch->count--;
    }

    /* Lines before the first record must wait for its time. */
    if (!log->progress.record_count && (!stamped || stamped >= end)) {
        batch->count = 0;
        return body.begin;
    }
    return end;
}

void log_records_parse(struct records *records, struct text *text, struct log_file *const *logs,
                       bool eager)
{
    const char *leftover = text->leftover = text->bytes.data + text->size_bytes;

    text->joins_blank_lines = true;
    for (size_t i = 0; i < text->file_count; i++)
        logs[i]->batch = (struct log_file_batch){&text->files[i], .records = records};
    records_parse_again(records, text, parse_chunk, join_chunk,
                        &(struct log_records_parser){records, logs});
    for (size_t i = 0; i < text->file_count; i++)
        leftover = close_file(logs[i], eager);
    text->leftover = leftover;
}
