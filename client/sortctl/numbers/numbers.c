/*
 * Each chunk is read into the slots of its own lines, on the guess that a record starts where the
 * chunk does. Only a quoted line break makes that wrong. One pass in order then reads such chunks
 * again, closes the gaps left by lines that began no record, and finds the earliest fault.
 */
#include "client/sortctl/numbers/numbers.h"

#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/progress.h"
#include "client/sortctl/numbers/advice.h"

#define BARE_MAX_DIGITS 19

/* What came of reading a chunk. */
struct yield {
    size_t count;
    const char *stop; /* the first record that was not read */
    bool faulty;      /* that record is at fault */
    bool bare;
};

struct reading {
    struct numbers *numbers;
    struct text_chunks cut;
    struct yield *yields;
};

/* The value of eight digits, one a byte, with the first in the lowest. */
static inline uint64_t join_digits(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    return (digits * 10000 + (digits >> 32)) & 0xffffffff;
}

/* Reads up to eight digits onto the value without a branch for each, and says how many. */
static inline unsigned read_digits(const char *at, uint64_t *value)
{
    uint64_t bytes;

    memcpy(&bytes, at, sizeof bytes);
    bytes ^= 0x3030303030303030;

    uint64_t others = ((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080;
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    unsigned half_shift = 4 * (8 - count); /* A shift by 64 is not defined. */

    *value = *value * powers_of_ten[count] + join_digits(bytes << half_shift << half_shift);
    return count;
}

/* The commonest record by far. Returns where the next starts, or NULL if this is anything else. */
static inline const char *read_bare_integer(const char *at, uint64_t *size, struct scale *scale)
{
    bool negative = *at == '-';
    const char *digits = at + negative;
    uint64_t value = 0;
    unsigned count = 0;
    unsigned got;

    do {
        got = read_digits(digits + count, &value);
        count += got;
    } while (got == 8 && count < BARE_MAX_DIGITS);

    if (digits[count] != '\n' || !count || count > BARE_MAX_DIGITS ||
        (*digits == '0' && (count > 1 || negative)))
        return NULL;
    *size = value;
    *scale = (struct scale){.negative = negative};
    return digits + count + 1;
}

/* Reads the records that start from at to the end of the chunk. The last may end beyond it. */
static struct yield read_chunk(struct numbers *numbers, const struct text_chunk *chunk,
                               const char *at)
{
    const struct number_format *format = numbers->format;
    const char *file_end = numbers->records.text->bytes.data + chunk->file->end;
    bool may_be_bare = !format->column && !format->type;
    struct yield yield = {.bare = true};
    size_t slot = chunk->lines_before;

    while (at < chunk->lines.end) {
        const char *next = NULL;

        if (may_be_bare)
            next = read_bare_integer(at, &numbers->words[slot], &numbers->scales[slot]);
        if (!next) {
            struct entry entry;
            enum verdict verdict = entry_read((struct span){at, file_end}, format, &entry);

            if (verdict == ENTRY_BLANK) {
                at = entry.record.end;
                continue;
            }
            if (verdict != ENTRY_GOOD) {
                yield.faulty = true;
                break;
            }
            numbers->words[slot] = entry.word;
            numbers->scales[slot] = entry.decimal.scale;
            next = entry.record.end;
            yield.bare = may_be_bare = false;
        }
        records_set(&numbers->records, slot++, (struct span){at, next});
        at = next;
    }
    yield.count = slot - chunk->lines_before;
    yield.stop = at;
    return yield;
}

static void read_chunks(void *context, size_t begin, size_t end)
{
    const struct reading *reading = context;

    for (size_t i = begin; i < end; i++) {
        const struct text_chunk *chunk = &reading->cut.chunks[i];

        reading->yields[i] = read_chunk(reading->numbers, chunk, chunk->lines.begin);
        progress_add(span_size(chunk->lines));
    }
}

static void keep_slots(struct numbers *numbers, size_t from, size_t count)
{
    uint64_t *places = numbers->records.places;
    size_t to = numbers->records.count;

    if (from != to) {
        memmove(places + to, places + from, count * sizeof *places);
        memmove(numbers->words + to, numbers->words + from, count * sizeof *numbers->words);
        memmove(numbers->scales + to, numbers->scales + from, count * sizeof *numbers->scales);
    }
    numbers->records.count += count;
}

static void join_chunks(const struct reading *reading)
{
    struct numbers *numbers = reading->numbers;
    const char *reached = numbers->records.text->bytes.data;

    for (size_t i = 0; i < reading->cut.count; i++) {
        const struct text_chunk *chunk = &reading->cut.chunks[i];
        struct yield yield = reading->yields[i];

        if (reached > chunk->lines.begin)
            yield = read_chunk(numbers, chunk, reached);
        if (yield.faulty)
            advise_on_record(numbers->records.text, chunk->file, yield.stop, numbers->format);
        keep_slots(numbers, chunk->lines_before, yield.count);
        numbers->bare &= yield.bare;
        reached = yield.stop;
    }
}

void numbers_read(struct numbers *numbers, const struct text *text,
                  const struct number_format *format)
{
    struct reading reading = {.numbers = numbers, .cut = text_cut(text)};
    size_t slots = reading.cut.line_count;

    *numbers = (struct numbers){.format = format, .bare = true};
    records_init(&numbers->records, text, slots);
    numbers->words = region_reserve(&numbers->word_memory, slots * sizeof *numbers->words);
    numbers->scales = region_reserve(&numbers->scale_memory, slots * sizeof *numbers->scales);
    reading.yields = allocate(reading.cut.count, sizeof *reading.yields);

    /* Neighbouring chunks share huge pages, and threads that touch one together each clear it. */
    size_t grain = MIN(reading.cut.count / parallel_threads() / 4 + 1, 32);

    progress_phase("parsing", text->size_bytes);
    parallel_for(reading.cut.count, grain, read_chunks, &reading);
    join_chunks(&reading);
    free(reading.yields);
    free(reading.cut.chunks);
}

void numbers_deinit(struct numbers *numbers)
{
    records_deinit(&numbers->records);
    region_deinit(&numbers->word_memory);
    region_deinit(&numbers->scale_memory);
}
