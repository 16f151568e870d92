#include "client/sortctl/logs/table.h"

#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/guess.h"

#define SAMPLE_ROWS 32
#define MOST_COLUMNS 1024

struct sample_row {
    struct span text;
    size_t cells;
    size_t filled;
    bool names_time;
    bool has_clock;
    bool opens_with_digit;
    bool has_number;
};

/* The first rows that have anything in them, split at one delimiter. */
struct sample {
    char delimiter;
    struct sample_row rows[SAMPLE_ROWS];
    size_t count;
    size_t usual_cells;
};

static void take_sample(struct sample *sample, struct span text, const struct hints *hints)
{
    while (text.begin < text.end && sample->count < SAMPLE_ROWS) {
        struct row row = row_start(text, sample->delimiter);
        struct sample_row taken = {.opens_with_digit = is_digit(*text.begin)};
        struct span cell;

        for (; row_next(&row, &cell); taken.cells++) {
            taken.has_number |= span_size(cell) && is_digit(*cell.begin);
            taken.filled += span_size(cell) > 0;
            taken.names_time |= !hints->column && guess_is_wanted(cell, hints);
        }
        taken.text = (struct span){text.begin, row_finish(&row)};
        taken.has_clock = has_clock(taken.text);
        text.begin = taken.text.end;
        if (taken.filled)
            sample->rows[sample->count++] = taken;
    }

    for (size_t i = 0, most = 0; i < sample->count; i++) {
        size_t alike = 0;

        for (size_t j = 0; j < sample->count; j++)
            alike += sample->rows[j].cells == sample->rows[i].cells;
        if (alike >= most) {
            most = alike;
            sample->usual_cells = sample->rows[i].cells;
        }
    }
}

/* The first row that is no title. It is the sample's count if there is none. */
static size_t find_first_row(const struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        const struct sample_row *row = &sample->rows[i];
        bool usual = row->cells == sample->usual_cells;

        if (row->names_time && !row->has_clock && (usual || (row->filled > 1 && !row->has_number)))
            return i;
        if (usual && row->filled >= 2 && 2 * row->filled > row->cells)
            return i;
    }
    return sample->count;
}

/* In "10:00:01,005 INFO" the comma parts no cells. Without a header, nor in "10:00:01,005,INFO". */
static bool has_fraction(const struct field *field)
{
    const char *comma = field->value.end;
    const char *end = skip_digits(field->next.begin);
    size_t digits = (size_t)(end - field->next.begin);

    if (span_size(field->value) < strlen("0:00:00") || comma[-6] != ':' || comma[-3] != ':' ||
        *comma != ',' || field->next.begin != comma + 1 || !digits)
        return false;
    return end < field->next.end || (digits % 3 == 0 && !span_size(field->name));
}

static struct span cell_at(const struct sample *sample, struct span text, size_t column)
{
    struct row row = span_size(text) ? row_start(text, sample->delimiter) : (struct row){0};
    struct span cell = {0};

    while (column && row_next(&row, &cell))
        column--;
    return column ? (struct span){0} : cell;
}

/* The one column of clocks, going by a row. It is 0 if there is none, or more. */
static size_t find_clock_column(const struct sample *sample, struct span header, struct span text,
                                const struct hints *hints)
{
    struct row names = span_size(header) ? row_start(header, sample->delimiter) : (struct row){0};
    struct row row = row_start(text, sample->delimiter);
    struct span cell;
    size_t found = 0;

    for (size_t column = 1; row_next(&row, &cell); column++) {
        struct span name = {cell.begin, cell.begin};

        row_next(&names, &name);
        if (!guess_is_clock(name, cell, hints))
            continue;
        if (found)
            return 0;
        found = column;
    }
    return found;
}

/* The sample's rows that are being walked, a column at a time. */
struct walk {
    const struct sample_row *sampled;
    size_t count;
    struct row rows[SAMPLE_ROWS];
    size_t clock_column;
    struct span clocks[SAMPLE_ROWS];
};

static void walk_init(struct walk *walk, const struct sample *sample, size_t first, size_t count,
                      struct span header, const struct hints *hints)
{
    *walk = (struct walk){sample->rows + first, count, .clock_column = hints->clock_column};
    for (size_t i = 0; i < count && !walk->clock_column; i++)
        walk->clock_column = find_clock_column(sample, header, walk->sampled[i].text, hints);
    for (size_t i = 0; i < count; i++) {
        walk->rows[i] = row_start(walk->sampled[i].text, sample->delimiter);
        walk->clocks[i] = cell_at(sample, walk->sampled[i].text, walk->clock_column);
    }
}

/* Takes the next cell of each row, and gives the best guess if enough of them are stamps. */
static struct guess judge_column(struct walk *walk, struct field field, const struct hints *hints)
{
    struct guess best = {0};
    size_t stamps = 0;
    size_t fractions = 0;

    for (size_t i = 0; i < walk->count; i++) {
        if (!row_next(&walk->rows[i], &field.value))
            continue;

        struct row after = walk->rows[i];

        if (!row_next(&after, &field.next))
            field.next = (struct span){field.value.end, field.value.end};
        field.clock = walk->clocks[i];
        field.clock_nearby = walk->sampled[i].has_clock;

        struct guess guess = guess_field(&field, hints);

        stamps += guess.weight > WEIGHT_NONE;
        fractions += has_fraction(&field);
        if (guess.weight > best.weight)
            best = guess;
    }
    if (span_size(field.name) && guess_is_wanted(field.name, hints))
        return best;
    return 2 * stamps < walk->count || fractions >= stamps ? (struct guess){0} : best;
}

/* The leftmost of the columns that weigh most. A name adds nothing to a full stamp's weight. */
static struct guess choose_column(const struct sample *sample, size_t first, size_t count,
                                  struct span header, const struct hints *hints)
{
    struct row names = span_size(header) ? row_start(header, sample->delimiter) : (struct row){0};
    struct guess best = {0};
    struct walk walk;

    walk_init(&walk, sample, first, count, header, hints);
    for (size_t number = 1; number <= MIN(sample->usual_cells, MOST_COLUMNS); number++) {
        struct field field = {.first = number == 1};

        row_next(&names, &field.name);

        struct guess guess = judge_column(&walk, field, hints);

        if (hints->column ? number != hints->column
                          : hints->field && !guess_is_wanted(field.name, hints))
            continue;
        if (guess.weight > best.weight) {
            best = guess;
            best.shape.column = number;
            if (best.shape.joint)
                best.shape.clock_column = best.clock_apart ? walk.clock_column : number + 1;
        }
        if (best.weight >= WEIGHT_FULL)
            break;
    }
    best.shape.container = IN_CSV;
    best.shape.delimiter = sample->delimiter;
    return best;
}

/* A header has names, so no stamp: not even as part of a cell. */
static bool is_header(const struct sample *sample, size_t index, const struct hints *hints)
{
    const struct sample_row *row = &sample->rows[index];
    const struct hints unaided = {.format = hints->format};
    bool like_data = row->has_clock || row->opens_with_digit;

    if (!like_data && row->names_time)
        return true;
    if (like_data &&
        (!row->names_time || hints->format || guess_line(row->text.begin, &unaided).weight))
        return false;
    return !choose_column(sample, index, 1, (struct span){0}, &unaided).weight;
}

static bool try_with_header(const struct sample *sample, size_t index, const struct hints *hints,
                            struct detection *detection)
{
    const struct sample_row *header = &sample->rows[index];
    size_t count = sample->count - index - 1;
    struct guess guess = choose_column(sample, index + 1, count, header->text, hints);

    /* A pattern may span cells. */
    if (!guess.weight && hints->format && !hints->field && header->names_time)
        guess = (struct guess){WEIGHT_FULL, .shape = {IN_ANYWHERE, .layout = hints->format}};
    if (!guess.weight)
        return false;

    /* A logger that writes "10:00:01,005" unquoted gives each row a cell too many. */
    if (sample->delimiter == ',' && sample->rows[index + count].filled == header->cells + 1 &&
        !guess.shape.joint && !(guess.shape.layout->traits & (LAYOUT_EPOCH | LAYOUT_DATE_ONLY)) &&
        sample->usual_cells == header->cells + 1) {
        guess.shape.joint = ',';
        guess.shape.clock_column = guess.shape.column + 1;
    }
    detection->shape = guess.shape;
    detection->header = header->text;
    return true;
}

static bool try_without_header(const struct sample *sample, const struct hints *hints,
                               struct detection *detection)
{
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->rows[i].cells != sample->usual_cells)
            return false;
    }

    struct guess guess = choose_column(sample, 0, sample->count, (struct span){0}, hints);

    /* Plain logs have tabs and bars too, and a quote in those does not span lines. */
    if (guess.weight < WEIGHT_FULL || (hints->format && !hints->field) ||
        (is_one_of(sample->delimiter, "\t|") && guess.shape.column == 1 && !guess.clock_apart))
        return false;

    /* A stamp further left, that fills no cell, comes first. */
    if (!hints->field && guess.shape.column > 1) {
        struct guess text = guess_line(sample->rows[0].text.begin, hints);

        if (text.weight && text.shape.position.lead != sample->delimiter &&
            !memchr(sample->rows[0].text.begin, sample->delimiter, text.shape.offset))
            return false;
    }
    detection->shape = guess.shape;
    return true;
}

bool table_detect(struct span text, const struct hints *hints, struct detection *detection)
{
    for (const char *delimiter = "\t;,|"; *delimiter; delimiter++) {
        struct sample sample = {.delimiter = *delimiter};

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
