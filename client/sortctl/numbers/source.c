/* Sets each file's header aside, then splits the text into records and parses their numbers. */
#include "client/sortctl/numbers/source.h"

#include "client/sortctl/arrays/npy.h"
#include "client/sortctl/io/decompress.h"
#include "client/sortctl/numbers/errors.h"
#include "client/sortctl/numbers/table_header.h"

/* Memory beside the text: for a record's place, index and value, and for each of its keys. */
#define RECORD_COST_BYTES 32
#define KEY_COST_BYTES 24

#define MAX_PLAIN_DIGITS 19

_Static_assert(sizeof(struct decimal_scale) == RECORD_DETAIL_BYTES, "a scale is a record's detail");
_Static_assert(sizeof(union cell_word) == sizeof(uint64_t), "a cell's word is a record's word");

enum number_line_kind {
    LINE_BAD,
    LINE_NOT_PLAIN,
    LINE_MAYBE_MISSING, /* a blank line that may stand for a missing value */
};

/* Takes each new file's header and width. False if the last header may go on in the next batch. */
static bool start_files(struct number_source *source)
{
    struct text *text = &source->text;
    struct number_format *format = &source->format;

    source->files = reallocate(source->files, text->files_read, sizeof *source->files);
    for (struct text_file *file = text->files; file <= text_last(text); file++) {
        struct number_file *state = &source->files[file->number];

        if (!file->continued)
            *state = (struct number_file){0};
        if (!file->continued && format->header_lines &&
            !table_header_take(file, format, source->headers, &state->width))
            return false;
        if (!state->width)
            state->width = table_first_row_width(file_body(file), format->delimiter);
    }
    return true;
}

static struct table_text text_from(const struct number_source *source, const struct text_file *file,
                                   const char *at)
{
    return (struct table_text){
        {at, file_lines(file).end}, source->files[file->number].width, file->partial};
}

/* A fast path for the commonest record. Returns where the next starts, or NULL for any other. */
static inline const char *read_plain_integer(const char *at, uint64_t *size,
                                             struct decimal_scale *scale)
{
    bool negative = *at == '-';
    const char *digits = at + negative;
    uint64_t value = 0;
    unsigned count = 0;
    unsigned got;

    do {
        got = read_digits(digits + count, &value);
        count += got;
    } while (got == 8 && count < MAX_PLAIN_DIGITS);

    if (digits[count] != '\n' || !count || count > MAX_PLAIN_DIGITS ||
        (*digits == '0' && (count > 1 || negative)))
        return NULL;
    *size = value;
    *scale = (struct decimal_scale){.negative = negative};
    return digits + count + 1;
}

/* A plain list of numbers is no table. With a header it is one, if only for its empty lines. */
static bool may_be_missing_value(const struct number_format *format, const struct table_text *text)
{
    if (text->width != 1)
        return false;
    return format_has_columns(format) ||
           (format->header_lines && is_one_of(*text->lines.begin, "\r\n"));
}

/* Stores a record's cells in a slot, or notes in the chunk what the line is instead. */
static enum number_status read_record(const struct number_source *source,
                                      struct record_chunk *chunk, const struct table_text *text,
                                      size_t slot, const char **next)
{
    struct number_record parsed;
    enum number_status status = number_record_parse(text, &source->format, &parsed);

    *next = parsed.record.end;
    if (status == NUMBER_OK) {
        for (size_t i = 0; i < source->format.key_count; i++) {
            struct key_cells cells = number_source_cells(source, i);

            cells.words[slot] = parsed.words[i];
            cells.scales[slot] = parsed.scales[i];
        }
        note_first_line(chunk->first_line, LINE_NOT_PLAIN, text->lines.begin);
    } else if (status != NUMBER_BLANK) {
        chunk->incomplete = parsed.open_quote && chunk->file->partial;
        chunk->first_line[LINE_BAD] = chunk->incomplete ? NULL : text->lines.begin;
    } else if (may_be_missing_value(&source->format, text)) {
        note_first_line(chunk->first_line, LINE_MAYBE_MISSING, text->lines.begin);
    }
    return status;
}

static void parse_chunk(void *context, struct record_chunk *chunk)
{
    const struct number_source *source = context;
    struct records *records = &source->batch->records;
    struct decimal_scale *scales = records->details;
    struct table_text text = text_from(source, chunk->file, chunk->lines.begin);
    bool may_be_plain = !format_has_columns(&source->format) && !source->format.type;
    const char *at = chunk->lines.begin;
    size_t slot = chunk->first_slot;

    for (const char *next = NULL; at < chunk->lines.end; at = next) {
        if (may_be_plain)
            next = read_plain_integer(at, &records->words[slot], &scales[slot]);
        if (!may_be_plain || !next) {
            text.lines.begin = at;

            enum number_status status = read_record(source, chunk, &text, slot, &next);

            if (status == NUMBER_BLANK)
                continue;
            if (status != NUMBER_OK)
                break;
            may_be_plain = false;
        }
        records_set(records, slot++, (struct substr){at, next});
        chunk->last_record = at;
    }
    chunk->count = slot - chunk->first_slot;
    chunk->stop = at;
}

/* Warns of a file's first blank line, once a row is known to follow it. */
static void warn_of_missing_value(struct number_file *state, const struct record_chunk *chunk)
{
    const char *blank = chunk->first_line[LINE_MAYBE_MISSING];
    bool row_follows = chunk->count > 0;

    if (blank && !state->blank_line) {
        state->blank_line = file_line_number(chunk->file, blank);
        row_follows = row_follows && chunk->last_record > blank;
    }
    if (state->blank_line && row_follows && !state->warned) {
        warning("%s:%zu: this blank line is dropped, like any others; if it is a missing value, "
                "write it as \"\" and use -t ,",
                chunk->file->name, state->blank_line);
        state->warned = true;
    }
}

static void join_chunk(void *context, struct record_chunk *chunk)
{
    const struct number_source *source = context;
    size_t to = source->batch->records.count;

    if (chunk->first_line[LINE_BAD]) {
        struct table_text text = text_from(source, chunk->file, chunk->first_line[LINE_BAD]);

        die_bad_record(chunk->file, &text, &source->format);
    }
    if (chunk->first_line[LINE_NOT_PLAIN])
        source->batch->plain_integers = false;
    warn_of_missing_value(&source->files[chunk->file->number], chunk);

    /* Lines that began no record leave gaps. records_parse() closes those of the first key. */
    for (size_t i = 1; i < source->format.key_count && to != chunk->first_slot; i++) {
        struct key_cells cells = number_source_cells(source, i);

        memmove(cells.words + to, cells.words + chunk->first_slot,
                chunk->count * sizeof *cells.words);
        memmove(cells.scales + to, cells.scales + chunk->first_slot,
                chunk->count * sizeof *cells.scales);
    }
}

static void on_open(void *context, size_t number, struct input *input)
{
    (void)context;
    (void)number;
    if (npy_is_next(input))
        die(EXIT_REFUSED, "%s: a .npy array cannot be sorted together with text", input->name);
    decompress(input);
}

/* Text keys are copied for the daemon, and long decimals are too, at half their size. */
static size_t text_share(const struct number_format *format, size_t size_bytes)
{
    for (size_t i = 0; i < format->key_count; i++) {
        if (format->keys[i].is_text)
            return size_bytes / 2;
    }
    return format->type ? size_bytes : size_bytes / 4 * 3;
}

void number_source_init(struct number_source *source, const struct number_format *format,
                        const struct input *first, char *const *other_paths, size_t budget_bytes,
                        struct output_headers *headers)
{
    size_t line_cost_bytes = RECORD_COST_BYTES + format->key_count * KEY_COST_BYTES;

    *source = (struct number_source){
        .format = *format,
        .headers = headers,
        .text = {.paths = other_paths,
                 .budget_bytes = text_share(format, budget_bytes),
                 .line_cost_bytes = text_share(format, line_cost_bytes),
                 .on_open = on_open,
                 .input = *first,
                 .is_open = true},
    };
    decompress(&source->text.input);
}

bool number_source_next(void *context, struct record_batch *batch)
{
    struct number_source *source = context;
    struct text *text = &source->text;

    region_deinit(&source->later_words);
    region_deinit(&source->later_scales);
    if (!text_next(text)) {
        free(source->files);
        return false;
    }
    if (!start_files(source))
        text->leftover = file_lines(text_last(text)).begin;

    size_t later_cells = (source->format.key_count - 1) * text->line_count;

    region_reserve(&source->later_words, later_cells * sizeof(union cell_word));
    region_reserve(&source->later_scales, later_cells * sizeof(struct decimal_scale));
    source->batch = batch;
    batch->plain_integers = true;
    batch->precedes_rest = text->is_last;
    records_parse(&batch->records, text, parse_chunk, join_chunk, source);
    return true;
}
