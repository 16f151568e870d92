/*
 * The source for sortctl submit's text. A record's word and detail are the word and the scale of
 * its first key's cell. The source holds those of the later keys.
 */
#pragma once

#include "client/sortctl/numbers/cells.h"
#include "client/sortctl/pipeline/headers.h"
#include "client/sortctl/pipeline/source.h"

/* What is known of a file from one batch to the next. */
struct number_file {
    size_t width;      /* the cells in its first row, or in its header's last; 0 until then */
    size_t blank_line; /* the first that may be a missing value, or 0 */
    bool warned;
};

struct number_source {
    struct number_format format;
    struct output_headers *headers;
    struct text text;
    struct number_file *files;

    struct record_batch *batch; /* the current one */
    struct region later_words;  /* for each key but the first, an element for each of its lines */
    struct region later_scales;
};

/* Takes over the first input, which is open, and will read the other paths after it. */
void number_source_init(struct number_source *source, const struct number_format *format,
                        const struct input *first, char *const *other_paths, size_t budget_bytes,
                        struct output_headers *headers);

/* A source_next_fn. It dies over the first bad record. */
bool number_source_next(void *context, struct record_batch *batch);

/* The cells of one of the format's keys, in the current batch. */
static inline struct key_cells number_source_cells(const struct number_source *source, size_t index)
{
    const struct records *records = &source->batch->records;
    struct key_cells cells = {&source->format, &source->format.keys[index], records,
                              (union cell_word *)records->words, records->details};

    if (index) {
        size_t first = (index - 1) * source->text.line_count;

        cells.words = (union cell_word *)source->later_words.data + first;
        cells.scales = (struct decimal_scale *)source->later_scales.data + first;
    }
    return cells;
}
