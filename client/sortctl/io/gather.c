#include "client/sortctl/io/gather.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/progress.h"

/* A block is expected to half fill its sink, so that few have to wait for their turn midway. */
#define SINK_BYTES MIB
#define BLOCK_BYTES (SINK_BYTES / 2)

/* A short item is copied with one move of this size, which may run past its end. */
#define SHORT_BYTES TEXT_SLACK_BYTES

struct sink {
    struct output *output;
    sem_t turn; /* posted when the block before has been written */
    bool has_turn;
    size_t used;
    char bytes[SINK_BYTES + SHORT_BYTES];
};

/* Blocks begin and end in order, so those in flight are consecutive and never share a sink. */
struct gathering {
    gather_fn *render;
    const void *context;
    size_t block_items;
    struct sink *sinks;
    size_t sink_count;
};

static void flush(struct sink *sink)
{
    while (!sink->has_turn)
        sink->has_turn = sem_wait(&sink->turn) == 0;
    output_write(sink->output, sink->bytes, sink->used);
    sink->used = 0;
}

void sink_write(struct sink *sink, const void *data, size_t size_bytes)
{
    if (sink->used + size_bytes > SINK_BYTES) {
        flush(sink);
        output_write(sink->output, data, size_bytes);
    } else {
        memcpy(sink->bytes + sink->used, data, size_bytes);
        sink->used += size_bytes;
    }
}

/* Where up to SHORT_BYTES can be put. */
static inline char *short_room(struct sink *sink)
{
    if (sink->used > SINK_BYTES)
        flush(sink);
    return sink->bytes + sink->used;
}

/* The digits of a value below 10^8, one a byte, with the first in the lowest. */
static inline uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f; /* each / 100 */
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f; /* each / 10 */

    return tens | (twos - tens * 10) << 8;
}

static inline char *put_digits(char *at, uint64_t value, bool padded)
{
    uint64_t digits = spread_digits(value);
    int zeros = padded ? 0 : __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

    digits = (digits | 0x3030303030303030) >> 8 * zeros;
    memcpy(at, &digits, sizeof digits);
    return at + 8 - zeros;
}

void sink_write_integer(struct sink *sink, bool negative, uint64_t magnitude)
{
    const uint64_t group = 100000000;
    char *at = short_room(sink);

    *at = '-';
    at += negative;
    if (magnitude >= group * group) {
        at = put_digits(at, magnitude / (group * group), false);
        at = put_digits(at, magnitude / group % group, true);
    } else if (magnitude >= group) {
        at = put_digits(at, magnitude / group, false);
    }
    at = put_digits(at, magnitude % group, magnitude >= group);
    *at++ = '\n';
    sink->used = (size_t)(at - sink->bytes);
}

static void gather_block(void *context, size_t begin, size_t end)
{
    const struct gathering *gathering = context;
    size_t block = begin / gathering->block_items;
    struct sink *sink = &gathering->sinks[block % gathering->sink_count];

    gathering->render(gathering->context, sink, begin, end);
    flush(sink);
    sink->has_turn = false;
    sem_post(&gathering->sinks[(block + 1) % gathering->sink_count].turn);
    progress_add(end - begin);
}

void gather(struct output *output, size_t count, size_t item_bytes, gather_fn *render,
            const void *context)
{
    struct gathering gathering = {
        .render = render,
        .context = context,
        .block_items = BLOCK_BYTES / MAX(item_bytes, 1) + 1,
        .sink_count = parallel_threads(),
    };

    gathering.sinks = allocate(gathering.sink_count, sizeof *gathering.sinks);
    for (size_t i = 0; i < gathering.sink_count; i++) {
        gathering.sinks[i].output = output;
        sem_init(&gathering.sinks[i].turn, 0, i == 0);
    }
    progress_phase("writing", count);
    parallel_for(count, gathering.block_items, gather_block, &gathering);
    for (size_t i = 0; i < gathering.sink_count; i++)
        sem_destroy(&gathering.sinks[i].turn);
    free(gathering.sinks);
}

struct source {
    struct order order;
    const struct records *records;
    const char *words;
    size_t word_size;
};

static void render_records(const void *context, struct sink *sink, size_t begin, size_t end)
{
    const struct source source = *(const struct source *)context;

    for (size_t rank = begin; rank < end; rank++) {
        struct span record = gather_fetch(&source.order, source.records, rank, end);

        if (span_size(record) <= SHORT_BYTES) {
            memcpy(short_room(sink), record.begin, SHORT_BYTES);
            sink->used += span_size(record);
        } else {
            sink_write(sink, record.begin, span_size(record));
        }
    }
}

void gather_records(struct output *output, const struct order *order, const struct records *records)
{
    gather(output, order->count, records_mean_bytes(records), render_records,
           &(struct source){.order = *order, .records = records});
}

static void render_positions(const void *order, struct sink *sink, size_t begin, size_t end)
{
    for (size_t rank = begin; rank < end; rank++)
        sink_write_integer(sink, false, order_get(order, rank));
}

void gather_positions(struct output *output, const struct order *order)
{
    gather(output, order->count, sizeof "12345678", render_positions, order);
}

static void render_words(const void *context, struct sink *sink, size_t begin, size_t end)
{
    const struct source *source = context;

    for (size_t rank = begin; rank < end; rank++) {
        uint64_t word = word_get(source->words, source->word_size, order_get(&source->order, rank));

        memcpy(short_room(sink), &word, sizeof word);
        sink->used += source->word_size;
    }
}

void gather_words(struct output *output, const struct order *order, const void *words,
                  size_t word_size)
{
    gather(output, order->count, word_size, render_words,
           &(struct source){.order = *order, .words = words, .word_size = word_size});
}
