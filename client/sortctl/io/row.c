/* Splits a row into cells, without copying or unquoting them. */
#include "client/sortctl/io/row.h"

#include <string.h>

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

struct substr trim_blanks(struct substr text)
{
    while (text.begin < text.end && is_blank(*text.begin))
        text.begin++;
    while (text.begin < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

static const char *skip_blanks(const struct table_row *row, const char *at)
{
    while (is_blank(*at) && *at != row->delimiter)
        at++;
    return at;
}

struct table_row row_start(struct substr text, char delimiter)
{
    if (text.begin == text.end)
        return (struct table_row){0};
    return (struct table_row){text.begin, rawmemchr(text.begin, '\n'), text.end,
                              .delimiter = delimiter, .line = text.begin};
}

bool row_is_blank(const struct table_row *row)
{
    return skip_blanks(row, row->at) == row->line_end;
}

static bool next_word(struct table_row *row, const char *begin, struct substr *cell)
{
    const char *end = begin;

    while (end < row->line_end && !is_blank(*end))
        end++;
    row->text = *cell = (struct substr){begin, end};
    row->at = end;
    return begin < end;
}

/* The first quote from here on that is not doubled, or NULL. */
static const char *closing_quote(const char *at, const char *limit)
{
    while ((at = memchr(at, '"', (size_t)(limit - at))) && at[1] == '"')
        at += 2;
    return at;
}

/* The delimiter or newline that follows a closing quote, or NULL if something else does. */
static const char *end_after_quote(const struct table_row *row, const char *close)
{
    const char *end = skip_blanks(row, close + 1);

    return *end == row->delimiter || *end == '\n' ? end : NULL;
}

static const char *next_delimiter(const struct table_row *row, const char *at, const char *line_end)
{
    const char *found = memchr(at, row->delimiter, (size_t)(line_end - at));

    return found ? found : line_end;
}

/* The cells of one line, if a quote that it does not close is an ordinary byte. */
static size_t count_line_cells(const struct table_row *row, const char *at)
{
    const char *line_end = rawmemchr(at, '\n');
    size_t count = 0;

    for (; at <= line_end; count++) {
        const char *begin = skip_blanks(row, at);
        const char *close = *begin == '"' ? closing_quote(begin + 1, line_end) : NULL;

        at = next_delimiter(row, close ? close : begin, line_end) + 1;
    }
    return count;
}

/* Whether a quote that this line does not close is an ordinary byte. */
static bool is_lone_quote(const struct table_row *row)
{
    const char *next = row->line_end + 1;
    const char *filled = next;

    if (row->delimiter != '\t' || !row->width || count_line_cells(row, row->line) != row->width)
        return false;
    while (filled < row->limit && (*filled == '\n' || *filled == '\r'))
        filled++;
    return filled < row->limit ? count_line_cells(row, next) == row->width : !row->more_to_come;
}

static void take_quoted(struct table_row *row, struct substr inside, const char *end)
{
    if (inside.end > row->line_end) {
        row->line = (const char *)memrchr(inside.begin, '\n', substr_size(inside)) + 1;
        row->line_end = rawmemchr(inside.end, '\n');
    }
    row->text = inside;
    row->quoted = true;
    row->at = end == row->line_end ? NULL : end + 1;
}

/* The cell ends at the first delimiter from here on. Windows' text mode turns CRLF into CRCRLF. */
static void take_unquoted(struct table_row *row, const char *from)
{
    const char *end = next_delimiter(row, from, row->line_end);
    bool is_last = end == row->line_end;

    row->text = (struct substr){row->at, end};
    while (is_last && substr_size(row->text) && row->text.end[-1] == '\r')
        row->text.end--;
    row->quoted = false;
    row->at = is_last ? NULL : end + 1;
}

/* A cell that starts with a quote. False if the quote has no proper end. */
static bool take_from_quote(struct table_row *row, const char *quote)
{
    const char *close = closing_quote(quote + 1, row->line_end);
    bool spans_lines = !close && !is_lone_quote(row);

    if (spans_lines)
        close = closing_quote(row->line_end, row->limit);

    const char *end = close ? end_after_quote(row, close) : NULL;

    if (end) {
        take_quoted(row, (struct substr){quote + 1, close}, end);
    } else if (!spans_lines) {
        take_unquoted(row, close ? close : quote);
    } else {
        /* End the row here, or a bad quote would swallow the rows that follow. */
        row->bad_quote = quote;
        row->open_quote = !close;
        row->at = NULL;
    }
    return !row->bad_quote;
}

static bool next_delimited(struct table_row *row, const char *begin, struct substr *cell)
{
    if (*begin != '"')
        take_unquoted(row, begin);
    else if (!take_from_quote(row, begin))
        return false;
    *cell = trim_blanks(row->text);
    return true;
}

/* Whether a cell of several lines changes the row's number of cells to that of the next row. */
static bool next_row_confirms_quotes(struct table_row row, size_t line_cells)
{
    size_t count = row_count(&row);
    struct table_row next = row_start((struct substr){row.line_end + 1, row.limit}, row.delimiter);

    next.width = count;
    return !row.bad_quote && count != line_cells && row_count(&next) == count;
}

struct table_row row_start_first(struct substr text, char delimiter)
{
    struct table_row row = row_start(text, delimiter);

    if (row.at && delimiter == '\t') {
        size_t line_cells = count_line_cells(&row, row.at);

        row.width = next_row_confirms_quotes(row, line_cells) ? 0 : line_cells;
    }
    return row;
}

size_t row_count(struct table_row *row)
{
    struct substr cell;
    size_t count = 0;

    while (row_next(row, &cell))
        count++;
    return count;
}

bool row_next(struct table_row *row, struct substr *cell)
{
    if (!row->at)
        return false;

    const char *begin = skip_blanks(row, row->at);

    return row->delimiter ? next_delimited(row, begin, cell) : next_word(row, begin, cell);
}

bool row_advance(struct table_row *row, size_t count, struct substr *cell)
{
    while (count && row_next(row, cell))
        count--;
    return !count;
}

const char *row_finish(struct table_row *row)
{
    struct substr cell;

    if (row->delimiter && row->at && memchr(row->at, '"', (size_t)(row->line_end - row->at))) {
        while (row->at)
            row_next(row, &cell);
    }
    return row->line_end + 1;
}
