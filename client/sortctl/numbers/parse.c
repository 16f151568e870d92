/* Finds each key's cell, and reads it as a number or as text. */
#include "client/sortctl/numbers/parse.h"

#include "client/sortctl/io/row.h"
#include "client/sortctl/numbers/convert.h"

static struct table_row start_row(const struct table_text *text, const struct number_format *format)
{
    struct table_row row = row_start(text->lines, format->delimiter);

    row.width = text->width;
    row.more_to_come = text->more_to_come;
    return row;
}

static struct cell_place place_of(const struct number_record *parsed, struct substr cell)
{
    return (struct cell_place){.offset = (uint32_t)(cell.begin - parsed->record.begin),
                               .size = (uint32_t)substr_size(cell)};
}

static void read_text(const struct table_row *row, size_t index, struct number_record *parsed)
{
    struct cell_place place = place_of(parsed, row->text);

    place.has_quotes = row->quoted && memchr(row->text.begin, '"', place.size);
    parsed->words[index].place = place;
    parsed->scales[index] = place.size ? (struct decimal_scale){0} : EMPTY_CELL_SCALE;
}

static enum number_status read_number(const struct number_format *format, size_t index,
                                      struct number_record *parsed)
{
    union cell_word *word = &parsed->words[index];
    struct substr cell = parsed->cell;
    struct decimal decimal;

    if (!substr_size(cell) && !format->empty_is_nan) {
        parsed->scales[index] = EMPTY_CELL_SCALE;
        word->bits = 0;
        return NUMBER_OK;
    }
    if (!decimal_parse(cell, format->point, &decimal))
        return NUMBER_INVALID;
    parsed->scales[index] = decimal.scale;
    if (format->type)
        return decimal_to_key(&decimal, cell, format->type, &word->bits) ? NUMBER_OK
                                                                         : NUMBER_WRONG_TYPE;
    if (decimal.scale.inexact)
        word->place = place_of(parsed, cell);
    else
        word->bits = decimal.significand;
    return NUMBER_OK;
}

/* Stops at the first fault. A key whose column has been passed starts the row again. */
static enum number_status read_keys(const struct table_text *text,
                                    const struct number_format *format, struct table_row *row,
                                    struct number_record *parsed)
{
    enum number_status status = NUMBER_OK;

    for (size_t i = 0, column = 0; i < format->key_count && status == NUMBER_OK; i++) {
        const struct table_key *key = parsed->key = &format->keys[i];

        if (key->column < column) {
            *row = start_row(text, format);
            column = 0;
        }
        if (!key->column)
            parsed->cell = trim_blanks((struct substr){row->at, row->line_end});
        else if (!row_advance(row, key->column - column, &parsed->cell))
            return NUMBER_NO_COLUMN;
        column = key->column;
        if (key->is_text)
            read_text(row, i, parsed);
        else
            status = read_number(format, i, parsed);
    }
    return status;
}

enum number_status number_record_parse(const struct table_text *text,
                                       const struct number_format *format,
                                       struct number_record *parsed)
{
    struct table_row row = start_row(text, format);
    struct substr line = {row.at, row.line_end};

    parsed->record.begin = line.begin;
    parsed->key = format->keys;
    parsed->cell = line;

    enum number_status status =
        row_is_blank(&row) ? NUMBER_BLANK : read_keys(text, format, &row, parsed);

    parsed->record.end = row_finish(&row);
    parsed->open_quote = row.open_quote;
    if (row.bad_quote) {
        parsed->cell = trim_blanks((struct substr){row.bad_quote, row.line_end});
        return NUMBER_BAD_QUOTE;
    }
    if (status == NUMBER_NO_COLUMN)
        parsed->cell = trim_blanks(line);
    return status;
}
