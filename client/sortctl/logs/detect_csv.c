/* Tries each delimiter on the first rows, and looks for a column of stamps. */
#include "client/sortctl/logs/detect_csv.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/candidate.h"

#define DELIMITERS "\t;,|"
#define SAMPLE_ROWS 32
#define MAX_BLANK_ROWS 1000

struct csv_sample_row {
    struct substr text;
    size_t cells;
    size_t filled;
    bool names_time;
    bool has_clock;
    bool opens_with_digit;
    bool has_number;
};

/* The first rows that have anything in them, split at one delimiter. */
struct csv_sample {
    char delimiter;
    struct csv_sample_row rows[SAMPLE_ROWS];
    size_t count;
    size_t usual_cells;
};

static void take_sample(struct csv_sample *sample, struct substr text,
                        const struct log_hints *hints)
{
    for (size_t seen = 0; text.begin < text.end && sample->count < SAMPLE_ROWS &&
                          seen < SAMPLE_ROWS + MAX_BLANK_ROWS;
         seen++) {
        struct table_row row = row_start(text, sample->delimiter);
        struct csv_sample_row taken = {.opens_with_digit = is_digit(*text.begin)};
        struct substr cell;

        for (; row_next(&row, &cell); taken.cells++) {
            taken.has_number |= substr_size(cell) && is_digit(*cell.begin);
            taken.filled += substr_size(cell) > 0;
            taken.names_time |= !hints->column && is_stamp_field(cell, hints);
        }
        taken.text = (struct substr){text.begin, row_finish(&row)};
        taken.has_clock = has_clock(taken.text);
        text.begin = taken.text.end;
        if (taken.filled)
            sample->rows[sample->count++] = taken;
    }

    for (size_t i = 0, max = 0; i < sample->count; i++) {
        size_t alike = 0;

        for (size_t j = 0; j < sample->count; j++)
            alike += sample->rows[j].cells == sample->rows[i].cells;
        if (alike >= max) {
            max = alike;
            sample->usual_cells = sample->rows[i].cells;
        }
    }
}

/* The index of the first row that is not a title, or the sample's count if there is none. */
static size_t find_first_row(const struct csv_sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        const struct csv_sample_row *row = &sample->rows[i];
        bool usual = row->cells == sample->usual_cells;

        if (row->names_time && !row->has_clock && (usual || (row->filled > 1 && !row->has_number)))
            return i;
        if (usual && row->filled >= 2 && 2 * row->filled > row->cells)
            return i;
    }
    return sample->count;
}

/* As in 10:00:01 and 20240514.100001, but not in a longer number. */
static bool ends_in_clock(struct substr value)
{
    const char *end = value.end;

    if (substr_size(value) == strlen("20240514.100001") && skip_digits(value.begin) == end - 7)
        return skip_digits(end - 6) == end;
    return substr_size(value) >= strlen("0:00:00") && end[-6] == ':' && end[-3] == ':';
}

/*
 * Whether the comma after a field is a decimal mark, and not a delimiter. It is in "10:00:01,005
 * INFO", and if there is no header, also in "10:00:01,005,INFO".
 */
static bool has_fraction(const struct candidate_field *field)
{
    const char *comma = field->value.end;
    const char *end = skip_digits(field->next.begin);
    size_t digits = (size_t)(end - field->next.begin);

    if (!ends_in_clock(field->value) || *comma != ',' || field->next.begin != comma + 1 || !digits)
        return false;
    if (end < field->next.end && is_one_of(*end, "-/.:") && is_digit(end[1]))
        return false; /* The next cell is another stamp, an address or a decimal. */
    return end < field->next.end || (digits % 3 == 0 && !substr_size(field->name));
}

static struct substr cell_at(const struct csv_sample *sample, struct substr text, size_t column)
{
    struct table_row row = row_start(text, sample->delimiter);
    struct substr cell = {0};

    return row_advance(&row, column, &cell) ? cell : (struct substr){0};
}

/* The only column that holds a clock in this row, or 0 unless there is exactly one. */
static size_t find_clock_column(const struct csv_sample *sample, struct substr header,
                                struct substr text, const struct log_hints *hints)
{
    struct table_row names = row_start(header, sample->delimiter);
    struct table_row row = row_start(text, sample->delimiter);
    struct substr cell;
    size_t found = 0;

    for (size_t column = 1; row_next(&row, &cell); column++) {
        struct substr name = {cell.begin, cell.begin};

        row_next(&names, &name);
        if (!is_clock_field(name, cell, hints))
            continue;
        if (found)
            return 0;
        found = column;
    }
    return found;
}

/* Steps through some of the sample's rows together, a column at a time. */
struct csv_column_cursor {
    const struct csv_sample_row *sampled;
    size_t count;
    struct table_row rows[SAMPLE_ROWS];
    size_t clock_column;
    struct substr clocks[SAMPLE_ROWS];
};

static void column_cursor_init(struct csv_column_cursor *cursor, const struct csv_sample *sample,
                               size_t first, size_t count, struct substr header,
                               const struct log_hints *hints)
{
    *cursor = (struct csv_column_cursor){sample->rows + first, count,
                                         .clock_column = hints->clock_column};
    for (size_t i = 0; i < count && !cursor->clock_column; i++)
        cursor->clock_column = find_clock_column(sample, header, cursor->sampled[i].text, hints);
    for (size_t i = 0; i < count; i++) {
        cursor->rows[i] = row_start(cursor->sampled[i].text, sample->delimiter);
        cursor->clocks[i] = cell_at(sample, cursor->sampled[i].text, cursor->clock_column);
    }
}

/* Takes the next cell of each row, and gives the best candidate if enough of them are stamps. */
static struct stamp_candidate score_next_column(struct csv_column_cursor *cursor,
                                                struct candidate_field field,
                                                const struct log_hints *hints)
{
    struct stamp_candidate best = {0};
    size_t stamps = 0;
    size_t fractions = 0;

    for (size_t i = 0; i < cursor->count; i++) {
        if (!row_next(&cursor->rows[i], &field.value))
            continue;

        struct table_row after = cursor->rows[i];

        if (!row_next(&after, &field.next))
            field.next = (struct substr){field.value.end, field.value.end};
        field.clock = cursor->clocks[i];
        field.clock_nearby = cursor->sampled[i].has_clock;

        struct stamp_candidate candidate = candidate_in_field(&field, hints);

        stamps += candidate.weight > WEIGHT_NONE;
        fractions += has_fraction(&field);
        if (candidate.weight > best.weight)
            best = candidate;
    }
    if (substr_size(field.name) && is_stamp_field(field.name, hints))
        return best;
    return 2 * stamps < cursor->count || fractions >= stamps ? (struct stamp_candidate){0} : best;
}

/* The column with the highest weight. The first with a full stamp wins, unless it was observed. */
static struct stamp_candidate choose_column(const struct csv_sample *sample, size_t first,
                                            size_t count, struct substr header,
                                            const struct log_hints *hints)
{
    struct table_row names = row_start(header, sample->delimiter);
    struct stamp_candidate best = {0};
    struct csv_column_cursor cursor;

    column_cursor_init(&cursor, sample, first, count, header, hints);
    for (size_t number = 1; number <= sample->usual_cells; number++) {
        struct candidate_field field = {.first = number == 1, .in_table = true};

        row_next(&names, &field.name);

        struct stamp_candidate candidate = score_next_column(&cursor, field, hints);

        if (hints->column ? number != hints->column
                          : hints->field && !is_stamp_field(field.name, hints))
            continue;
        if (candidate_beats(&candidate, &best)) {
            best = candidate;
            best.format.column = number;
            if (best.format.separator)
                best.format.clock_column = best.clock_apart ? cursor.clock_column : number + 1;
        }
        if (best.weight >= WEIGHT_FULL && !best.is_observed)
            break;
    }
    best.format.container = IN_CSV;
    best.format.width = sample->usual_cells;
    best.format.delimiter = sample->delimiter;
    return best;
}

/* A row is a header if it has no stamp, not even as part of a cell. */
static bool is_header(const struct csv_sample *sample, size_t index, const struct log_hints *hints)
{
    const struct csv_sample_row *row = &sample->rows[index];
    const struct log_hints without_field = {.layout = hints->layout};
    bool like_data = row->has_clock || row->opens_with_digit;

    if (!like_data && row->names_time)
        return true;
    if (like_data && (!row->names_time || hints->layout ||
                      candidate_in_line(row->text.begin, &without_field).weight))
        return false;
    return !choose_column(sample, index, 1, (struct substr){0}, &without_field).weight;
}

static bool try_with_header(const struct csv_sample *sample, size_t index,
                            const struct log_hints *hints, struct log_detection *detection)
{
    const struct csv_sample_row *header = &sample->rows[index];
    size_t count = sample->count - index - 1;
    struct stamp_candidate candidate = choose_column(sample, index + 1, count, header->text, hints);

    /* A pattern may span cells. */
    if (!candidate.weight && hints->layout && !hints->field && header->names_time)
        candidate =
            (struct stamp_candidate){WEIGHT_FULL, .format = {IN_ANYWHERE, .layout = hints->layout}};
    if (!candidate.weight)
        return false;

    /* A logger that writes "10:00:01,005" unquoted gives each row a cell too many. */
    if (sample->delimiter == ',' && sample->rows[index + count].filled == header->cells + 1 &&
        !candidate.format.separator &&
        !(candidate.format.layout->traits & (LAYOUT_EPOCH | LAYOUT_DATE_ONLY)) &&
        sample->usual_cells == header->cells + 1) {
        candidate.format.separator = ',';
        candidate.format.clock_column = candidate.format.column + 1;
    }
    detection->format = candidate.format;
    detection->header = header->text;
    detection->in_messages = candidate.is_data && !hints->layout;
    return true;
}

static bool try_without_header(const struct csv_sample *sample, const struct log_hints *hints,
                               struct log_detection *detection)
{
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->rows[i].cells != sample->usual_cells)
            return false;
    }

    struct stamp_candidate candidate =
        choose_column(sample, 0, sample->count, (struct substr){0}, hints);

    /* Plain logs have tabs and bars too, and a quote in those does not span lines. */
    if (candidate.weight < WEIGHT_FULL || (hints->layout && !hints->field) ||
        (is_one_of(sample->delimiter, "\t|") && candidate.format.column == 1 &&
         !candidate.clock_apart))
        return false;

    /* If a stamp further left is only part of a cell, the file is plain text. */
    if (!hints->field && candidate.format.column > 1) {
        struct stamp_candidate text = candidate_in_line(sample->rows[0].text.begin, hints);

        if (text.weight && text.format.position.mark != sample->delimiter &&
            !memchr(sample->rows[0].text.begin, sample->delimiter, text.format.offset))
            return false;
    }
    detection->format = candidate.format;
    return true;
}

/* A name has few words, and is no number. One of them must be a name for a time. */
static bool has_names(struct table_row row, const struct log_hints *hints)
{
    bool names_time = false;
    size_t count = 0;

    for (struct substr cell; row_next(&row, &cell); count++) {
        bool is_one_of_several = count || row.at;
        size_t blanks = 0;

        for (const char *at = cell.begin; at < cell.end; at++)
            blanks += *at == ' ';
        if (blanks > 2 || (substr_size(cell) && is_digit(*cell.begin)))
            return false;
        names_time |=
            is_stamp_field(cell, hints) || (is_one_of_several && field_name_suggests_time(cell));
    }
    return names_time;
}

bool is_csv_header(struct substr line, const struct log_hints *hints)
{
    for (const char *delimiter = DELIMITERS; *delimiter && *line.begin != '{'; delimiter++) {
        if (has_names(row_start(line, *delimiter), hints))
            return !has_clock(line);
    }
    return false;
}

bool detect_csv(struct substr text, const struct log_hints *hints, struct log_detection *detection)
{
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        struct csv_sample sample = {.delimiter = *delimiter};

        take_sample(&sample, text, hints);

        size_t first = find_first_row(&sample);

        if (first >= sample.count)
            continue;
        if (is_header(&sample, first, hints) ? try_with_header(&sample, first, hints, detection)
                                             : try_without_header(&sample, hints, detection))
            return true;
    }
    return false;
}
