#include "daemon/columns/dictionary.h"

/* A string's first bytes are hashed and compared as two words, with no branch on its length. */
#define HEAD_BYTES 16

/* Rows that take each step of a lookup together, so that their cache misses overlap. */
#define BLOCK_ROWS 64

#define MAX_PROBES 64
#define MAX_CHUNK_BYTES 4096
#define MIN_CHUNKS 64

/* Added to an offset in a slot, so that no record has the value of an empty slot. */
#define SLOT_BIAS 1

struct lookup {
    const unsigned char *bytes;
    uint64_t size_bytes;
    uint64_t head[2]; /* as they lie in memory, padded with zeros */
    uint64_t hash;
};

INLINE uint64_t mix(uint64_t a, uint64_t b)
{
    unsigned __int128 product =
        (unsigned __int128)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xbf58476d1ce4e5b9));

    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

INLINE void load_head(const struct column_view *column, struct span string, uint64_t head[2])
{
    static const unsigned char masks[2 * HEAD_BYTES] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                        255, 255, 255, 255, 255, 255, 255, 255};
    const unsigned char *bytes = column->data + string.first;
    size_t kept = min_u64(string.count, HEAD_BYTES);

    if (__builtin_expect(string.first + HEAD_BYTES <= column->data_bytes, true)) {
        head[0] = load_bytes(bytes) & load_bytes(masks + HEAD_BYTES - kept);
        head[1] = load_bytes(bytes + 8) & load_bytes(masks + HEAD_BYTES - kept + 8);
    } else {
        head[0] = head[1] = 0;
        memcpy(head, bytes, kept);
    }
}

INLINE void lookup_init(struct lookup *lookup, const struct column_view *column, struct span string)
{
    const unsigned char *bytes = column->data + string.first;

    lookup->bytes = bytes;
    lookup->size_bytes = string.count;
    load_head(column, string, lookup->head);

    uint64_t hash = mix(lookup->head[0], lookup->head[1] + string.count);
    for (size_t done = HEAD_BYTES; done < string.count; done += HEAD_BYTES) {
        const unsigned char *next = bytes + min_u64(done, string.count - HEAD_BYTES);

        hash = mix(load_bytes(next) ^ hash, load_bytes(next + 8));
    }
    lookup->hash = mix(hash, 0);
}

uint64_t dictionary_hash(const struct column_view *column, struct span string)
{
    struct lookup lookup;

    lookup_init(&lookup, column, string);
    return lookup.hash;
}

INLINE bool matches(const char *records, uint32_t offset_bytes, const struct lookup *lookup)
{
    const struct dictionary_record *record = (const void *)(records + offset_bytes);
    const unsigned char *bytes = (const unsigned char *)(record + 1);

    return ((record->size_plus_one ^ (lookup->size_bytes + 1)) |
            (load_bytes(bytes) ^ lookup->head[0]) | (load_bytes(bytes + 8) ^ lookup->head[1])) ==
               0 &&
           (lookup->size_bytes <= HEAD_BYTES ||
            memcmp(bytes + HEAD_BYTES, lookup->bytes + HEAD_BYTES,
                   lookup->size_bytes - HEAD_BYTES) == 0);
}

static bool take_chunk(struct dictionary *dictionary, struct dictionary_chunk *chunk,
                       uint64_t min_bytes)
{
    uint64_t usual_bytes = min_u64(dictionary->capacity_bytes / MIN_CHUNKS, MAX_CHUNK_BYTES);
    uint64_t size_bytes = round_up(max_u64(min_bytes, usual_bytes), sizeof(uint64_t));
    uint64_t offset_bytes = atomic_fetch_add(&dictionary->used_bytes, size_bytes);

    if (offset_bytes + size_bytes > dictionary->capacity_bytes)
        return false;
    memset(dictionary->records + offset_bytes, 0, size_bytes);
    *chunk =
        (struct dictionary_chunk){(uint32_t)offset_bytes, (uint32_t)(offset_bytes + size_bytes)};
    return true;
}

/* Puts a new record in an empty slot, and returns what that then holds. Zero if there is no room.
 */
static uint32_t fill_slot(struct dictionary *dictionary, struct dictionary_chunk *chunk,
                          _Atomic uint32_t *slot, const struct lookup *lookup)
{
    uint64_t size_bytes = dictionary_record_bytes(lookup->size_bytes);

    if (size_bytes > chunk->end_bytes - chunk->next_bytes &&
        !take_chunk(dictionary, chunk, size_bytes))
        return 0;

    struct dictionary_record *record = (void *)(dictionary->records + chunk->next_bytes);
    uint32_t own = chunk->next_bytes + SLOT_BIAS;
    uint32_t other = 0;

    record->size_plus_one = (uint32_t)lookup->size_bytes + 1;
    memcpy(record + 1, lookup->head, HEAD_BYTES);
    if (lookup->size_bytes > HEAD_BYTES)
        memcpy((char *)(record + 1) + HEAD_BYTES, lookup->bytes + HEAD_BYTES,
               lookup->size_bytes - HEAD_BYTES);
    if (!atomic_compare_exchange_strong(slot, &other, own)) {
        memset(record, 0, size_bytes);
        return other;
    }
    chunk->next_bytes += (uint32_t)size_bytes;
    return own;
}

/* Returns the offset of the string's record, unless it gives up. */
static uint32_t find_or_insert(struct dictionary *dictionary, struct dictionary_chunk *chunk,
                               const struct lookup *lookup)
{
    for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
        _Atomic uint32_t *slot = &dictionary->slots[(lookup->hash + probe) & dictionary->slot_mask];
        uint32_t held = atomic_load_explicit(slot, memory_order_acquire);

        if (!held)
            held = fill_slot(dictionary, chunk, slot, lookup);
        if (!held)
            break;
        if (matches(dictionary->records, held - SLOT_BIAS, lookup))
            return held - SLOT_BIAS;
    }
    dictionary->has_given_up = true;
    return 0;
}

static void add_block(struct dictionary *dictionary, struct dictionary_chunk *chunk,
                      const struct column_view *given, struct span rows, uint32_t *offsets)
{
    const struct column_view column = *given;
    _Atomic uint32_t *slots = dictionary->slots;
    const uint32_t slot_mask = dictionary->slot_mask;
    const char *records = dictionary->records;
    struct lookup lookups[BLOCK_ROWS];
    uint32_t held[BLOCK_ROWS];

    for (size_t i = 0; i < rows.count; i++) {
        lookup_init(&lookups[i], &column, column_string(&column, (uint32_t)(rows.first + i), 0));
        __builtin_prefetch(&slots[lookups[i].hash & slot_mask]);
    }
    for (size_t i = 0; i < rows.count; i++) {
        held[i] = atomic_load_explicit(&slots[lookups[i].hash & slot_mask], memory_order_acquire);
        __builtin_prefetch(records + held[i]);
        __builtin_prefetch(records + held[i] + HEAD_BYTES);
    }
    for (size_t i = 0; i < rows.count; i++)
        offsets[i] = held[i] && matches(records, held[i] - SLOT_BIAS, &lookups[i])
                         ? held[i] - SLOT_BIAS
                         : find_or_insert(dictionary, chunk, &lookups[i]);
}

void dictionary_add(struct dictionary *dictionary, struct dictionary_chunk *chunk,
                    const struct column_view *column, struct span rows, uint32_t *offsets)
{
    for (size_t done = 0; done < rows.count && !dictionary->has_given_up; done += BLOCK_ROWS)
        add_block(dictionary, chunk, column,
                  (struct span){rows.first + done, min_u64(BLOCK_ROWS, rows.count - done)},
                  offsets + done);
}

size_t dictionary_list(const struct dictionary *dictionary, uint32_t *starts, uint32_t *ends)
{
    size_t count = 0;

    for (uint64_t at = 0, end = dictionary->used_bytes; at < end;) {
        const struct dictionary_record *record = (const void *)(dictionary->records + at);

        if (record->size_plus_one == 0) {
            at += sizeof *record;
            continue;
        }
        starts[count] = (uint32_t)(at + sizeof *record);
        ends[count] = starts[count] + record->size_plus_one - 1;
        at += dictionary_record_bytes(record->size_plus_one - 1);
        count++;
    }
    return count;
}
