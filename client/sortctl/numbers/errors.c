/* Builds each message from a description of the error and some suggestions. */
#include "client/sortctl/numbers/errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/base/escape.h"
#include "client/sortctl/io/row.h"

/* How many lines at the top of a file are searched for a header. */
#define TOP_LINES 30

#define SHELL_SPECIALS " \t\"$&()*;<>?[\\`|"

struct error_message {
    char text[1024];
    size_t length;
};

static const struct {
    char byte;
    const char *spelling;
} delimiters[] = {{';', "';'"}, {'\t', "'\\t'"}, {'|', "'|'"}, {',', ","}};

__attribute__((format(printf, 2, 3))) static void append(struct error_message *message,
                                                         const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message->text + message->length, sizeof message->text - message->length, format,
              arguments);
    va_end(arguments);
    message->length = strlen(message->text);
}

static bool contains_byte(struct substr text, char byte)
{
    return memchr(text.begin, byte, substr_size(text)) != NULL;
}

static bool suggest_delimiter(struct error_message *message, struct substr text,
                              const struct number_format *format)
{
    for (size_t i = 0; i < ARRAY_LENGTH(delimiters); i++) {
        char byte = delimiters[i].byte;

        if (contains_byte(text, byte) && byte != format->point && byte != format->delimiter) {
            append(message, "; if the file has columns, use -t %s%s", delimiters[i].spelling,
                   format_has_columns(format) ? "" : " and -k COLUMN");
            return true;
        }
    }
    return false;
}

/* Whether the cell is a number once the marks that group its digits are left out. */
static bool has_grouping(struct substr cell)
{
    char digits[64];
    size_t size = 0;
    struct decimal decimal;

    if (substr_size(cell) > sizeof digits)
        return false;
    for (const char *at = cell.begin; at < cell.end; at++) {
        if (!strchr(",.'_ \xc2\xa0\xe2\x80\xaf", *at)) /* with the no-break spaces of UTF-8 */
            digits[size++] = *at;
    }
    return size && decimal_parse((struct substr){digits, digits + size}, '.', &decimal);
}

static void suggest_text(struct error_message *message, const struct table_key *key)
{
    char *column =
        key->name ? allocate_string("%s", key->name) : allocate_string("%zu", key->column);
    const char *mark = column[strcspn(column, SHELL_SPECIALS)] ? "'" : "";

    append(message, "; if the column is text, use --by %s%s:text%s%s", mark, column,
           key->descending ? ":desc" : "", mark);
    free(column);
}

static void suggest_for_cell(struct error_message *message, const struct number_record *parsed,
                             const struct number_format *format)
{
    struct substr cell = parsed->cell;
    size_t column = parsed->key->column;
    struct decimal decimal;
    char other_point = (char)(format->point == '.' ? ',' : '.');
    bool other_mark = decimal_parse(cell, other_point, &decimal);

    if (other_mark)
        append(message, format->point == '.'
                            ? "; if its comma is a decimal mark, add --decimal-comma"
                            : "; if its point is a decimal mark, leave out --decimal-comma");

    /* 1,300 could be either. */
    if (other_mark ? substr_size(cell) > 4 && cell.end[-4] == other_point : has_grouping(cell))
        append(message, "; marks that group digits must be removed");
    else if (!other_mark && column)
        append(message, "; write it like -12%c5, or leave the cell empty to sort it last",
               format->point);
    if (!other_mark && column)
        suggest_text(message, parsed->key);

    if (suggest_delimiter(message, cell, format) || column)
        return;
    if (*cell.begin == '"')
        append(message, "; for quoted numbers, use -t , -k 1");
    else if (contains_byte(cell, ' ') || contains_byte(cell, '\t'))
        append(message, "; if the file has columns, use -k COLUMN");
}

/* If no number precedes the bad record, suggests that the lines before the first are a header. */
static void suggest_header(struct error_message *message, struct table_text text, const char *fault,
                           const struct number_format *format)
{
    struct number_format untyped = *format;
    size_t lines = 0;

    untyped.type = 0;
    for (size_t line = 1; line <= TOP_LINES && substr_size(text.lines); line++) {
        struct number_record parsed;
        struct decimal decimal;
        enum number_status status = number_record_parse(&text, &untyped, &parsed);
        bool number = status == NUMBER_OK
                          ? substr_size(parsed.cell) > 0
                          : status == NUMBER_INVALID && decimal_parse(parsed.cell, ',', &decimal);

        if (number && line > format->header_lines) {
            if (text.lines.begin <= fault)
                return;
            if (lines > 1) {
                append(message, "; if the first %zu lines are a header, use --header=%zu", lines,
                       lines);
                return;
            }
            break;
        }
        if (status > NUMBER_BLANK)
            lines = line;
        text.lines.begin = parsed.record.end;
    }
    if (!format->header_lines && text.lines.begin > fault)
        append(message, "; if the first line is a header, add --header");
}

static void describe_error(struct error_message *message, enum number_status status,
                           const struct number_record *parsed, const struct number_format *format)
{
    struct substr cell = parsed->cell;
    const char *type = sortd_key_type_name(format->type);

    if (status == NUMBER_BAD_QUOTE) {
        append(message, "the quote that opens %s is not closed at the end of a cell",
               quote(cell).text);
    } else if (status == NUMBER_NO_COLUMN) {
        append(message, "there is no column %zu in %s", parsed->key->column, quote(cell).text);
        if (!suggest_delimiter(message, cell, format))
            append(message, "; check the key and -t");
    } else if (status == NUMBER_INVALID) {
        append(message, "%s is not a number", quote(cell).text);
        suggest_for_cell(message, parsed, format);
    } else {
        append(message,
               "%s does not fit %s; choose another --type, or leave it out for exact order",
               substr_size(cell) ? quote(cell).text : "an empty cell", type);
    }
}

void die_bad_record(const struct text_file *file, const struct table_text *text,
                    const struct number_format *format)
{
    struct table_text whole = {file_lines(file), text->width, text->more_to_come};
    struct error_message message = {0};
    struct number_record parsed;
    enum number_status status = number_record_parse(text, format, &parsed);

    if (contains_byte(parsed.record, '\0')) {
        append(&message, "%s is not text; raw keys need --binary and --type",
               quote(parsed.cell).text);
    } else {
        describe_error(&message, status, &parsed, format);
        if (!file->continued)
            suggest_header(&message, whole, text->lines.begin, format);
    }
    die_at(file, parsed.cell.begin, "%s", message.text);
}

void die_unknown_column(const struct text_file *file, const char *names,
                        const struct number_format *format, const char *name)
{
    struct substr rest = file_lines(file);
    struct substr found = trim_blanks(line_at(names));
    size_t names_line = file_line_number(file, names);
    struct error_message message = {0};

    for (size_t line = 1; line <= TOP_LINES && substr_size(rest); line++) {
        struct substr row = line_at(rest.begin);

        if (line != names_line && contains_any_case(row, name)) {
            append(&message, "; if line %zu names the columns, use --header=%zu", line, line);
            break;
        }
        rest.begin = row.end + 1;
    }
    if (!message.length && strchr(name, ':'))
        append(&message, "; only --by takes more after a column: :text or :number, and then :desc");
    else if (!message.length && is_digit(*name))
        append(&message, "; a key is one column's number, with no range or letters after it");
    suggest_delimiter(&message, found, format);
    die_at(file, names, "no column of %s is named %s%s", quote(found).text,
           quote(substr_of(name)).text, message.text);
}
