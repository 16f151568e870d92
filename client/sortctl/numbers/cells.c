/* In a merge key, a cell that is not a decimal starts with a byte that says whether it is empty. */
#include "client/sortctl/numbers/cells.h"

#include <endian.h>

#include "client/sortctl/base/key_kind.h"
#include "client/sortctl/numbers/decimal_bytes.h"

enum {
    MARK_FILLED = 0,
    MARK_EMPTY = 0xff, /* above the first byte of any decimal */
};

static struct substr text_of(const struct key_cells *cells, size_t position)
{
    struct cell_place place = cells->words[position].place;
    const char *begin = records_get(cells->records, position).begin + place.offset;

    return (struct substr){begin, begin + place.size};
}

static void append_text(const struct key_cells *cells, size_t position, struct byte_buffer *to)
{
    struct substr text = text_of(cells, position);

    if (!cells->words[position].place.has_quotes) {
        byte_buffer_append(to, text);
        return;
    }

    unsigned char *end = byte_buffer_reserve(to, substr_size(text));

    for (; text.begin < text.end; text.begin += *text.begin == '"' ? 2 : 1)
        *end++ = (unsigned char)*text.begin;
    byte_buffer_commit(to, end);
}

/* A NUL becomes 0 1 and the end 0 0, so that a prefix comes first, whatever follows it. */
static void append_terminated_text(const struct key_cells *cells, size_t position,
                                   struct byte_buffer *to)
{
    struct substr text = text_of(cells, position);
    bool has_quotes = cells->words[position].place.has_quotes;
    unsigned char flip = cells->key->descending ? UCHAR_MAX : 0;
    unsigned char *end = byte_buffer_reserve(to, 2 * substr_size(text) + 2);

    for (; text.begin < text.end; text.begin += has_quotes && *text.begin == '"' ? 2 : 1) {
        *end++ = (unsigned char)*text.begin ^ flip;
        if (!*text.begin)
            *end++ = 1 ^ flip;
    }
    *end++ = flip;
    *end++ = flip;
    byte_buffer_commit(to, end);
}

static void append_decimal(const struct key_cells *cells, size_t position, struct byte_buffer *to)
{
    struct decimal_scale scale = cells->scales[position];
    bool descending = cells->key->descending;
    unsigned char *end;

    if (scale.inexact) {
        struct decimal decimal;

        decimal_parse(text_of(cells, position), cells->format->point, &decimal);
        end = byte_buffer_reserve(to, decimal_bytes_limit(&decimal));
        end = decimal_bytes_put(&decimal, descending, end);
    } else {
        end = byte_buffer_reserve(to, MAX_SCALED_BYTES);
        end = decimal_bytes_put_scaled(cells->words[position].bits, scale, descending, end);
    }
    byte_buffer_commit(to, end);
}

static void append_typed(const struct key_cells *cells, size_t position, struct byte_buffer *to)
{
    uint64_t order = htobe64(
        key_order(cells->format->type, cells->words[position].bits, cells->key->descending));
    const char *end = (const char *)(&order + 1);

    byte_buffer_append(to, (struct substr){end - sortd_key_size(cells->format->type), end});
}

static void append_byte(unsigned char byte, struct byte_buffer *to)
{
    *byte_buffer_reserve(to, 1) = byte;
    to->size++;
}

void cells_append_string(const struct key_cells *cells, size_t position, struct byte_buffer *to)
{
    if (cell_is_empty(cells->scales[position]))
        return;
    if (cells->key->is_text)
        append_text(cells, position, to);
    else
        append_decimal(cells, position, to);
}

void cells_append_merge_key(const struct key_cells *cells, size_t position, struct byte_buffer *to)
{
    if (cell_is_empty(cells->scales[position])) {
        append_byte(MARK_EMPTY, to);
    } else if (cells->key->is_text) {
        append_byte(MARK_FILLED, to);
        append_terminated_text(cells, position, to);
    } else if (cells->format->type) {
        append_byte(MARK_FILLED, to);
        append_typed(cells, position, to);
    } else {
        append_decimal(cells, position, to);
    }
}
