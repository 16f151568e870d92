/* Loads files in steps until the batch is full, and cuts their lines into chunks. */
#include "client/sortctl/io/text.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/progress.h"

#define CHUNK_BYTES (256 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool text_is_utf16(const char *bytes, size_t size)
{
    if (size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        return true;

    /* Without a mark, every other byte of ASCII is a NUL. */
    for (size_t i = 1; i < MIN(size, 16); i++) {
        if (!bytes[i] == !bytes[i - 1])
            return false;
    }
    return size >= 4;
}

bool text_has_bare_returns(const char *bytes, size_t size)
{
    return size && !memchr(bytes, '\n', size) && memchr(bytes, '\r', size - 1) &&
           !memchr(bytes, '\0', size);
}

static size_t count_bytes(struct substr text, char byte)
{
    enum {
        LANES = 64, /* Fixed lengths and one-byte sums are what the compiler vectorises. */
        BLOCK = 64 * LANES,
    };
    size_t count = 0;

    while (substr_size(text) >= LANES) {
        const char *end = text.begin + MIN(substr_size(text) / LANES * LANES, BLOCK);
        uint8_t in_lane[LANES] = {0};

        for (; text.begin < end; text.begin += LANES) {
#pragma GCC unroll 4
            for (size_t i = 0; i < LANES; i++)
                in_lane[i] += text.begin[i] == byte;
        }
        for (size_t i = 0; i < LANES; i++)
            count += in_lane[i];
    }
    for (; text.begin < text.end; text.begin++)
        count += *text.begin == byte;
    return count;
}

size_t count_newlines(struct substr text)
{
    return count_bytes(text, '\n');
}

static size_t count_lines(const struct text *text, size_t begin, size_t end)
{
    return count_bytes(text_substr(text, begin, end), text_terminator(text));
}

static size_t cost_bytes(const struct text *text)
{
    return text->loaded_bytes + text->line_count * text->line_cost_bytes;
}

/* A batch is at least twice what was carried over, or a long record would be parsed too often. */
static bool is_full(const struct text *text)
{
    return cost_bytes(text) >= text->budget_bytes && text->loaded_bytes >= 2 * text->carried_bytes;
}

/* How much to read next. Even with one-byte lines, that exceeds the budget by just an eighth. */
static size_t step_bytes(const struct text *text)
{
    size_t max = text->budget_bytes + text->budget_bytes / 8;
    size_t step = (max - MIN(cost_bytes(text), max)) / (1 + text->line_cost_bytes / 2);

    return MIN(MAX(step, MIN_TEXT_STEP_BYTES), MAX_RECORD_BYTES);
}

static void count_chunk_lines(void *context, size_t begin, size_t end)
{
    const struct text *text = context;

    for (size_t i = text->chunk_count + begin; i < text->chunk_count + end; i++) {
        struct text_chunk *chunk = &text->chunks[i];

        chunk->line_count = count_lines(text, chunk->begin, chunk->end);
    }
}

/* Adds newly completed lines to the last file, in chunks. No newline precedes the offset fresh. */
static void add_lines(struct text *text, size_t fresh)
{
    struct text_file *file = text_last(text);
    const char *bytes = text->bytes.data;
    char terminator = text_terminator(text);
    const char *newline = memrchr(bytes + fresh, terminator, text->loaded_bytes - fresh);
    size_t end = newline ? (size_t)(newline + 1 - bytes) : file->end;
    size_t count = text->chunk_count;

    text->chunks = reallocate(text->chunks, count + howmany(end - file->end, CHUNK_BYTES) + 1,
                              sizeof *text->chunks);
    for (; file->end < end; count++) {
        const char *last = rawmemchr(bytes + MIN(file->end + CHUNK_BYTES, end) - 1, terminator);

        text->chunks[count] = (struct text_chunk){file->end, .end = (size_t)(last + 1 - bytes)};
        file->end = text->chunks[count].end;
    }
    parallel_for(count - text->chunk_count, 4, count_chunk_lines, text);
    for (; text->chunk_count < count; text->chunk_count++) {
        file->line_count += text->chunks[text->chunk_count].line_count;
        text->line_count += text->chunks[text->chunk_count].line_count;
    }
    text->size_bytes = end;
}

/* Refuses a file whose lines do not end in a newline byte, or that has too long a line. */
static void check_lines(const struct text *text, const struct text_file *file)
{
    const char *bytes = text->bytes.data + file->begin;
    size_t size = text->loaded_bytes - file->begin;
    bool overlong = text->loaded_bytes - file->end > text_max_record_bytes(text);
    bool is_checked = !file->continued && !text->verbatim;

    if (is_checked && text_is_utf16(bytes, size))
        die(EXIT_REFUSED, "%s:1: " TEXT_UTF16_FAULT, file->name);
    if (is_checked && (!file->partial || overlong) && text_has_bare_returns(bytes, size))
        die(EXIT_REFUSED, "%s:1: " TEXT_BARE_RETURNS_FAULT, file->name);
    if (overlong)
        die_record_too_long(text, text->bytes.data + file->end);
}

static void load_step(struct text *text)
{
    struct text_file *file = text_last(text);
    size_t fresh = text->loaded_bytes;
    size_t step = step_bytes(text);

    text->loaded_bytes += input_load(&text->input, &text->bytes, fresh, step);
    file->partial = text->loaded_bytes == fresh + step || text->input.waiting;

    char *bytes = region_reserve(&text->bytes, text->loaded_bytes + 1 + TEXT_SLACK_BYTES);

    add_lines(text, fresh);
    check_lines(text, file);
    if (!file->partial && text->loaded_bytes > file->end) {
        bytes[text->loaded_bytes++] = text_terminator(text);
        add_lines(text, text->loaded_bytes - 1);
    }
}

/* Empties the buffer, but for the leftover of a partial file, which moves to its start. */
static void carry_over(struct text *text)
{
    struct text_file old = *text_last(text);
    size_t from = (size_t)(text->leftover - text->bytes.data);

    if (old.partial && old.end - from > text_max_record_bytes(text))
        die_record_too_long(text, text->leftover);
    text->file_count = text->chunk_count = text->line_count = text->size_bytes = 0;
    if (!old.partial) {
        text->carried_bytes = text->loaded_bytes = 0;
        return;
    }

    bool continued = old.continued || from > old.begin;
    size_t mark_bytes = continued ? 0 : old.begin - old.mark;
    size_t lines_taken = old.line_count - count_lines(text, from, old.end);

    text->carried_bytes = text->loaded_bytes = text->loaded_bytes - from + mark_bytes;
    memmove(text->bytes.data, text->bytes.data + from - mark_bytes, text->loaded_bytes);
    text->files[text->file_count++] = (struct text_file){
        .text = text,
        .name = old.name,
        .number = old.number,
        .continued = continued,
        .partial = true,
        .lines_before = old.lines_before + lines_taken,
        .begin = mark_bytes,
        .body = mark_bytes,
        .end = mark_bytes,
    };
    add_lines(text, mark_bytes);
}

/* Reserves room for all the files at once, so that the buffer need not move as it grows. */
static void reserve(struct text *text)
{
    size_t expected_bytes = text->expected_bytes + input_unread_bytes(&text->input) + 1;
    struct stat status;

    for (char *const *path = text->paths; *path; path++) {
        if (stat(*path, &status) == 0)
            expected_bytes += (size_t)status.st_size + 1;
    }
    text->budget_bytes = MIN(text->budget_bytes, MAX_TEXT_BUDGET_BYTES);
    region_reserve(&text->bytes, MIN(expected_bytes, text->budget_bytes) + TEXT_SLACK_BYTES);
}

/* Adds the next file to the batch. False if there is none, or if it must wait for the next. */
static bool start_file(struct text *text)
{
    if (!text->is_open && *text->paths) {
        input_open(&text->input, *text->paths++);
        if (text->on_open)
            text->on_open(text->context, text->files_read, &text->input);
        text->is_open = true;
    } else if (!text->is_open && text->open_next) {
        text->is_open = text->open_next(text->context, &text->input);
    }
    text->is_last = !text->is_open;
    if (text->is_last || (text->file_count && is_full(text)))
        return false;

    bool marked = !text->verbatim &&
                  input_starts_with(&text->input, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));
    size_t mark = text->loaded_bytes;
    size_t begin = mark + (marked ? strlen(BYTE_ORDER_MARK) : 0);

    text->files = reallocate(text->files, text->file_count + 1, sizeof *text->files);
    text->files[text->file_count++] = (struct text_file){
        text, text->input.name, text->files_read++, .mark = mark, begin, begin, begin};
    return true;
}

static void fill(struct text *text)
{
    while ((text->file_count && text_last(text)->partial) || start_file(text)) {
        load_step(text);
        if (!text_last(text)->partial) {
            input_close(&text->input);
            text->is_open = false;
        } else if (is_full(text) || text->input.waiting) {
            return;
        }
    }
}

void text_abandon(struct text *text)
{
    if (text->is_open)
        input_close(&text->input);
    region_deinit(&text->bytes);
    free(text->files);
    free(text->chunks);
}

bool text_next(struct text *text)
{
    if (text->is_last) {
        text_abandon(text);
        return false;
    }

    progress_phase("reading", 0);
    if (!text->file_count)
        reserve(text);
    else
        carry_over(text);
    fill(text);
    region_trim(&text->bytes, text->loaded_bytes + TEXT_SLACK_BYTES);
    text->leftover = text->bytes.data + text->size_bytes;
    return true;
}

const struct text_file *text_file_at(const struct text *text, const char *at)
{
    const struct text_file *file = text->files;

    for (size_t count = text->file_count; count > 1; count -= count / 2)
        file += text->bytes.data + file[count / 2].mark <= at ? count / 2 : 0;
    return file;
}

size_t file_line_number(const struct text_file *file, const char *at)
{
    return file->lines_before +
           count_lines(file->text, file->begin, (size_t)(at - file->text->bytes.data)) + 1;
}

void die_record_too_long(const struct text *text, const char *record)
{
    die_at(text_file_at(text, record), record,
           "the record that starts here is longer than the limit of %zu MiB",
           text_max_record_bytes(text) / MIB);
}
