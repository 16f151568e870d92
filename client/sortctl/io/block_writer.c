/* The threads pass a semaphore round to take turns at the output. */
#include "client/sortctl/io/block_writer.h"

#include <stdlib.h>

#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/progress.h"

/* A range of items should half fill its block, so that few must wait for their turn midway. */
#define RANGE_BYTES (BLOCK_CAPACITY_BYTES / 2)

/* Ranges begin and end in sequence, so those in flight are consecutive and share no block. */
struct block_writer {
    block_fill_fn *fill;
    const void *context;
    size_t range_items;
    struct output_block *blocks;
    size_t block_count;
};

static void flush(struct output_block *block)
{
    while (!block->has_turn)
        block->has_turn = sem_wait(&block->turn) == 0;
    output_write(block->output, block->bytes, block->used);
    block->used = 0;
}

void block_write_through(struct output_block *block, const void *data, size_t size_bytes)
{
    flush(block);
    output_write(block->output, data, size_bytes);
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

void block_write_integer(struct output_block *block, bool negative, uint64_t magnitude)
{
    const uint64_t group = 100000000;

    if (block->used > BLOCK_CAPACITY_BYTES)
        flush(block);

    char *at = block->bytes + block->used;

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
    block->used = (size_t)(at - block->bytes);
}

static void write_block(void *context, size_t begin, size_t end)
{
    const struct block_writer *writer = context;
    size_t number = begin / writer->range_items;
    struct output_block *block = &writer->blocks[number % writer->block_count];

    writer->fill(writer->context, block, begin, end);
    flush(block);
    block->has_turn = false;
    sem_post(&writer->blocks[(number + 1) % writer->block_count].turn);
    progress_add(end - begin);
}

void write_blocks(struct output *output, size_t count, size_t item_bytes, block_fill_fn *fill,
                  const void *context)
{
    struct block_writer writer = {
        .fill = fill,
        .context = context,
        .range_items = RANGE_BYTES / MAX(item_bytes, 1) + 1,
        .block_count = parallel_threads(),
    };

    writer.blocks = reallocate(NULL, writer.block_count, sizeof *writer.blocks); /* Not zeroed. */
    for (size_t i = 0; i < writer.block_count; i++) {
        writer.blocks[i].output = output;
        writer.blocks[i].has_turn = false;
        writer.blocks[i].used = 0;
        sem_init(&writer.blocks[i].turn, 0, i == 0);
    }
    progress_phase("writing", count);
    parallel_for(count, writer.range_items, write_block, &writer);
    for (size_t i = 0; i < writer.block_count; i++)
        sem_destroy(&writer.blocks[i].turn);
    free(writer.blocks);
}
