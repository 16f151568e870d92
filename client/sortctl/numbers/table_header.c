/* A name matches a cell exactly, or failing that without its blanks, or else in any case too. */
#include "client/sortctl/numbers/table_header.h"

#include <ctype.h>

#include "client/sortctl/base/escape.h"
#include "client/sortctl/io/row.h"
#include "client/sortctl/numbers/errors.h"

enum name_match {
    MATCH_EXACT,
    MATCH_TRIMMED,
    MATCH_ANY_CASE,
};

struct number_header {
    struct substr lines;
    struct table_row names; /* its last row, just started */
};

static struct number_header find_header(struct substr rest, const struct number_format *format)
{
    struct number_header header = {.lines = {rest.begin, rest.begin}};

    for (size_t taken = 0; taken < format->header_lines && substr_size(rest);) {
        struct table_row row = row_start_first(rest, format->delimiter);

        /* A blank line cannot be the whole header, so it is dropped like any other. */
        if (format->header_lines == 1 && row_is_blank(&row))
            header.lines.begin = row.line_end + 1;
        else
            taken++;
        header.names = row;
        header.lines.end = rest.begin = row_finish(&row);
    }
    return header;
}

static bool is_named(struct substr cell, bool quoted, const char *name, bool any_case)
{
    for (; substr_size(cell) && *name; name++) {
        unsigned char byte = (unsigned char)*cell.begin++;

        if (any_case ? tolower(byte) != tolower((unsigned char)*name) : (char)byte != *name)
            return false;
        if (quoted && byte == '"' && substr_size(cell) && *cell.begin == '"')
            cell.begin++;
    }
    return !substr_size(cell) && !*name;
}

/* The column with the key's name, or 0. */
static size_t find_column(const struct text_file *file, const struct table_row *names,
                          const struct table_key *key, enum name_match match)
{
    struct table_row row = *names;
    struct substr cell;
    size_t found = 0;

    for (size_t column = 1; row_next(&row, &cell); column++) {
        if (match == MATCH_EXACT)
            cell = row.text;
        if (!is_named(cell, row.quoted, key->name, match == MATCH_ANY_CASE))
            continue;
        if (found)
            die_at(file, names->at,
                   "columns %zu and %zu are both named %s; give the column's number", found, column,
                   quote(cell).text);
        found = column;
    }
    return found;
}

static void find_columns(const struct text_file *file, const struct table_row *names,
                         struct number_format *format)
{
    for (struct table_key *key = format->keys; key < format->keys + format->key_count; key++) {
        if (!key->name)
            continue;
        key->column = 0;
        for (enum name_match match = MATCH_EXACT; match <= MATCH_ANY_CASE && !key->column; match++)
            key->column = find_column(file, names, key, match);
        if (!key->column)
            die_unknown_column(file, names->at, format, key->name);
    }
}

/* 0 if the text ends within the row. */
static size_t width_of(struct table_row row)
{
    size_t width = row_count(&row);

    return row.open_quote ? 0 : width;
}

bool table_header_take(struct text_file *file, struct number_format *format,
                       struct output_headers *headers, size_t *width)
{
    struct number_header header = find_header(file_lines(file), format);

    file->body = (size_t)(header.lines.end - file->text->bytes.data);
    if (file->partial && file->body == file->end)
        return false;
    if (headers_add_table(headers, file, header.lines))
        find_columns(file, &header.names, format);
    *width = header.names.at && !row_is_blank(&header.names) ? width_of(header.names) : 0;
    return true;
}

size_t table_first_row_width(struct substr lines, char delimiter)
{
    while (substr_size(lines)) {
        struct table_row row = row_start_first(lines, delimiter);

        if (!row_is_blank(&row))
            return width_of(row);
        lines.begin = row.line_end + 1;
    }
    return 0;
}
