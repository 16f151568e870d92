#include "client/sortctl/numbers/advice.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/escape.h"
#include "client/sortctl/io/row.h"

/* How far down a file a title and a header are thought to reach. */
#define TOP_LINES 30

struct advice {
    char text[1024];
    size_t length;
};

static const struct {
    char byte;
    const char *spelling;
} delimiters[] = {{';', "';'"}, {'\t', "'\\t'"}, {'|', "'|'"}, {',', ","}};

__attribute__((format(printf, 2, 3))) static void say(struct advice *advice, const char *format,
                                                      ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(advice->text + advice->length, sizeof advice->text - advice->length, format,
              arguments);
    va_end(arguments);
    advice->length = strlen(advice->text);
}

static bool holds(struct span text, char byte)
{
    return memchr(text.begin, byte, span_size(text)) != NULL;
}

static bool suggest_delimiter(struct advice *advice, struct span text,
                              const struct number_format *format)
{
    for (size_t i = 0; i < ARRAY_LENGTH(delimiters); i++) {
        char byte = delimiters[i].byte;

        if (holds(text, byte) && byte != format->point && byte != format->delimiter) {
            say(advice, "; if the file has columns, use -t %s%s", delimiters[i].spelling,
                format->column || format->column_name ? "" : " and -k COLUMN");
            return true;
        }
    }
    return false;
}

/* Whether the cell is a number once the marks that group its digits are left out. */
static bool has_grouping(struct span cell)
{
    char bare[64];
    size_t size = 0;
    struct decimal decimal;

    if (span_size(cell) > sizeof bare)
        return false;
    for (const char *at = cell.begin; at < cell.end; at++) {
        if (!strchr(",.'_ \xc2\xa0\xe2\x80\xaf", *at)) /* with the no-break spaces of UTF-8 */
            bare[size++] = *at;
    }
    return size && decimal_parse((struct span){bare, bare + size}, '.', &decimal);
}

static void suggest_for_cell(struct advice *advice, struct span cell,
                             const struct number_format *format)
{
    struct decimal decimal;
    char other_point = (char)(format->point == '.' ? ',' : '.');
    bool other_mark = decimal_parse(cell, other_point, &decimal);

    if (other_mark)
        say(advice, format->point == '.'
                        ? "; if its comma is a decimal mark, add --decimal-comma"
                        : "; if its point is a decimal mark, leave out --decimal-comma");

    /* 1,300 could be either. */
    if (other_mark ? span_size(cell) > 4 && cell.end[-4] == other_point : has_grouping(cell))
        say(advice, "; marks that group digits must be removed");
    else if (!other_mark && format->column)
        say(advice, "; write it like -12%c5, or leave the cell empty to sort it last",
            format->point);

    if (suggest_delimiter(advice, cell, format) || format->column)
        return;
    if (*cell.begin == '"')
        say(advice, "; for quoted numbers, use -t , -k 1");
    else if (holds(cell, ' ') || holds(cell, '\t'))
        say(advice, "; if the file has columns, use -k COLUMN");
}

/* Suggests a header if no number comes before the fault, up to the last line before one does. */
static void suggest_header(struct advice *advice, struct span rest, const char *fault,
                           const struct number_format *format)
{
    struct number_format untyped = *format;
    size_t lines = 0;

    untyped.type = 0;
    for (size_t line = 1; line <= TOP_LINES && span_size(rest); line++) {
        struct entry entry;
        struct decimal decimal;
        enum verdict verdict = entry_read(rest, &untyped, &entry);
        bool number = verdict == ENTRY_GOOD
                          ? span_size(entry.cell) > 0
                          : verdict == ENTRY_NOT_NUMBER && decimal_parse(entry.cell, ',', &decimal);

        if (number && line > format->header_lines) {
            if (rest.begin <= fault)
                return;
            if (lines > 1) {
                say(advice, "; if the first %zu lines are a header, use --header=%zu", lines,
                    lines);
                return;
            }
            break;
        }
        if (verdict > ENTRY_BLANK)
            lines = line;
        rest.begin = entry.record.end;
    }
    if (!format->header_lines && rest.begin > fault)
        say(advice, "; if the first line is a header, add --header");
}

static void describe(struct advice *advice, enum verdict verdict, struct span cell,
                     const struct number_format *format)
{
    const char *type = sortd_key_type_name(format->type);

    if (verdict == ENTRY_BAD_QUOTE) {
        say(advice, "the quote that opens %s is not closed at the end of a cell", quote(cell).text);
    } else if (verdict == ENTRY_NO_COLUMN) {
        say(advice, "there is no column %zu in %s", format->column, quote(cell).text);
        if (!suggest_delimiter(advice, cell, format))
            say(advice, "; check -k and -t");
    } else if (verdict == ENTRY_NOT_NUMBER) {
        say(advice, "%s is not a number", quote(cell).text);
        suggest_for_cell(advice, cell, format);
    } else {
        say(advice, "%s does not fit %s; choose another --type, or leave it out for exact order",
            span_size(cell) ? quote(cell).text : "an empty cell", type);
    }
}

void advise_on_record(const struct text *text, const struct text_file *file, const char *record,
                      const struct number_format *format)
{
    struct span whole = text_span(text, file->begin, file->end);
    struct advice advice = {0};
    struct entry entry;
    enum verdict verdict = entry_read((struct span){record, whole.end}, format, &entry);

    if (holds(entry.record, '\0')) {
        say(&advice,
            "%s is not text; raw keys need --binary and --type, and a compressed file must be "
            "unpacked first",
            quote(entry.cell).text);
    } else {
        describe(&advice, verdict, entry.cell, format);
        if (!file->continued)
            suggest_header(&advice, whole, record, format);
    }
    die(EXIT_REFUSED, "%s:%zu: %s", file->name, text_line_number(text, file, entry.cell.begin),
        advice.text);
}

/* In any case, as -k matches. */
static bool mentions(struct span row, struct span name)
{
    for (; span_size(row) >= span_size(name); row.begin++) {
        if (strncasecmp(row.begin, name.begin, span_size(name)) == 0)
            return true;
    }
    return false;
}

void advise_on_name(const struct text *text, const struct text_file *file, const char *names,
                    const struct number_format *format)
{
    struct span rest = text_span(text, file->begin, file->end);
    struct span name = {format->column_name, strchr(format->column_name, '\0')};
    struct span found = trim_blanks((struct span){names, rawmemchr(names, '\n')});
    size_t names_line = text_line_number(text, file, names);
    struct advice advice = {0};

    for (size_t line = 1; line <= TOP_LINES && span_size(rest); line++) {
        struct span row = {rest.begin, rawmemchr(rest.begin, '\n')};

        if (line != names_line && mentions(row, name)) {
            say(&advice, "; if line %zu names the columns, use --header=%zu", line, line);
            break;
        }
        rest.begin = row.end + 1;
    }
    if (!advice.length && *name.begin >= '0' && *name.begin <= '9')
        say(&advice, "; -k takes one column's number, with no range or letters after it");
    suggest_delimiter(&advice, found, format);
    die(EXIT_REFUSED, "%s:%zu: no column of %s is named %s%s", file->name, names_line,
        quote(found).text, quote(name).text, advice.length ? advice.text : "; check -k");
}
