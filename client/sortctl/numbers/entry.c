#include "client/sortctl/numbers/entry.h"

#include "client/sortctl/io/row.h"
#include "client/sortctl/numbers/typed.h"

enum verdict entry_read(struct span text, const struct number_format *format, struct entry *entry)
{
    struct row row = row_start(text, format->delimiter);
    struct span line = {text.begin, row.line_end};
    bool blank = row_is_blank(&row);
    bool found = true;

    if (!format->column)
        entry->cell = trim_blanks(line);
    for (size_t column = 0; found && column < format->column; column++)
        found = row_next(&row, &entry->cell);
    entry->record = (struct span){text.begin, row_finish(&row)};
    entry->open_quote = row.open_quote;

    if (blank)
        return ENTRY_BLANK;
    if (row.bad_quote) {
        entry->cell = trim_blanks((struct span){row.bad_quote, row.line_end});
        return ENTRY_BAD_QUOTE;
    }
    if (!found) {
        entry->cell = trim_blanks(line);
        return ENTRY_NO_COLUMN;
    }
    if (!decimal_parse(entry->cell, format->point, &entry->decimal))
        return ENTRY_NOT_NUMBER;
    entry->word = entry->decimal.significand;
    if (format->type && !typed_convert(&entry->decimal, entry->cell, format->type, &entry->word))
        return ENTRY_NOT_OF_TYPE;
    return ENTRY_GOOD;
}
