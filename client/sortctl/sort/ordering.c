/* A key is found in its line, filtered by -d, -i and -f, and then encoded or collated. */
#include "client/sortctl/sort/ordering.h"

#include "client/sortctl/sort/collation.h"
#include "client/sortctl/sort/hash.h"
#include "client/sortctl/sort/locale.h"

#define FILTER_FLAGS (KEY_DICTIONARY | KEY_PRINTABLE | KEY_FOLD_CASE)

/* The first row that a key's flags match gives its encoding. */
static const struct {
    enum key_flag flag;
    key_encode_fn *encode;
} encodings[] = {
    {KEY_NUMBER, encode_number},
    {KEY_HUMAN_NUMBER, encode_human_number},
    {KEY_GENERAL_NUMBER, encode_general_number},
    {KEY_MONTH, encode_month},
    {KEY_RANDOM, encode_random},
    {KEY_VERSION, encode_version},
};

static void add_level(struct ordering *ordering, struct order_level level)
{
    ordering->levels = reallocate(ordering->levels, ordering->level_count + 1, sizeof level);
    ordering->levels[ordering->level_count++] = level;
}

void ordering_add_key(struct ordering *ordering, struct sort_key key)
{
    struct order_level level = {
        .key = key,
        .is_whole_line = !key.start.fields && !key.start.bytes && !key.has_end &&
                         !(key.flags & (KEY_SKIP_START_BLANKS | FILTER_FLAGS)),
        .is_reversed = key.flags & KEY_REVERSE,
    };

    for (size_t i = 0; i < ARRAY_LENGTH(encodings) && !level.encode; i++)
        level.encode = key.flags & encodings[i].flag ? encodings[i].encode : NULL;
    if (level.encode == encode_random)
        hash_init();
    if (!level.encode && sort_locale.collates) {
        struct order_level weights = level;

        weights.encode = encode_primary_weights;
        weights.has_weights = true;
        add_level(ordering, weights);
        ordering->collates = level.is_collated = true;
    }
    add_level(ordering, level);
}

void ordering_deinit(struct ordering *ordering)
{
    free(ordering->levels);
}

void comparer_deinit(struct comparer *comparer)
{
    for (size_t i = 0; i < ARRAY_LENGTH(comparer->scratch); i++) {
        byte_buffer_deinit(&comparer->scratch[i].filtered);
        byte_buffer_deinit(&comparer->scratch[i].encoded);
    }
}

static struct substr filter(struct substr text, unsigned flags, struct byte_buffer *filtered)
{
    bool keeps_all = !(flags & (KEY_DICTIONARY | KEY_PRINTABLE));
    unsigned kept = flags & KEY_DICTIONARY ? BYTE_BLANK | BYTE_ALPHANUMERIC : BYTE_PRINTABLE;

    filtered->size = 0;

    unsigned char *to = byte_buffer_reserve(filtered, substr_size(text));

    for (; text.begin < text.end; text.begin++) {
        unsigned char byte = (unsigned char)*text.begin;

        *to = flags & KEY_FOLD_CASE ? sort_locale.upper_case[byte] : byte;
        to += keeps_all | ((sort_locale.classes[byte] & kept) != 0);
    }
    byte_buffer_commit(filtered, to);
    return byte_buffer_substr(filtered);
}

static inline struct substr key_text(const struct ordering *ordering,
                                     const struct order_level *level, struct substr line,
                                     struct key_scratch *scratch)
{
    line.end--;
    if (level->is_whole_line)
        return line;

    struct substr text = key_find(&level->key, ordering->separator, line);
    unsigned flags = level->key.flags;

    return flags & FILTER_FLAGS ? filter(text, flags, &scratch->filtered) : text;
}

static inline struct substr encode(const struct order_level *level, struct substr text,
                                   struct key_scratch *scratch)
{
    if (!level->encode)
        return text;
    scratch->encoded.size = 0;
    level->encode(text, &scratch->encoded);
    return byte_buffer_substr(&scratch->encoded);
}

struct substr level_encode(const struct ordering *ordering, const struct order_level *level,
                           struct substr line, struct key_scratch *scratch)
{
    return encode(level, key_text(ordering, level, line, scratch), scratch);
}

static inline int compare_keys(struct comparer *comparer, const struct order_level *level,
                               struct substr line_a, struct substr line_b)
{
    struct key_scratch *scratch = comparer->scratch;
    struct substr a = key_text(comparer->ordering, level, line_a, &scratch[0]);
    struct substr b = key_text(comparer->ordering, level, line_b, &scratch[1]);
    int by_bytes = substr_compare(a, b);

    if (by_bytes && level->is_collated)
        return collate(a, b, &scratch[0].encoded);
    if (by_bytes && level->encode)
        return substr_compare(encode(level, a, &scratch[0]), encode(level, b, &scratch[1]));
    return by_bytes;
}

int compare_lines(struct comparer *comparer, struct substr a, struct substr b)
{
    const struct ordering *ordering = comparer->ordering;

    for (size_t i = 0; i < ordering->level_count; i++) {
        const struct order_level *level = &ordering->levels[i];
        int comparison = level->has_weights ? 0 : compare_keys(comparer, level, a, b);

        if (comparison)
            return (comparison < 0) != level->is_reversed ? -1 : 1;
    }
    return 0;
}

uint64_t abbreviate_line(struct comparer *comparer, struct substr line)
{
    const struct order_level *level = comparer->ordering->levels;

    if (level->has_weights)
        return 0;

    uint64_t word =
        substr_first_word(level_bytes(comparer->ordering, level, line, comparer->scratch));

    return level->is_reversed ? ~word : word;
}
