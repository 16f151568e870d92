/* Compiles the loops once for each shape of record, and picks among them. */
#include "daemon/cpu/kernels.h"

#include "daemon/cpu/loops.h"

#define DEFINE_KERNELS(name, key_bytes, value_bytes, merging)                                    \
    static const struct shape name##_shape = {key_bytes, value_bytes, merging};                  \
    static void name##_pack(const struct order *order, const char *keys, const char *values,     \
                            uint64_t first_position, size_t count, char *records)                \
    {                                                                                            \
        pack(name##_shape, *order, keys, values, first_position, count, records);                \
    }                                                                                            \
    static void name##_unpack(const struct order *order, const char *records, size_t count,      \
                              char *keys, char *values)                                          \
    {                                                                                            \
        unpack(name##_shape, *order, records, count, keys, values);                              \
    }                                                                                            \
    static struct survey name##_survey(const struct order *order, const char *records,           \
                                       size_t count)                                             \
    {                                                                                            \
        return survey(name##_shape, *order, records, count);                                     \
    }                                                                                            \
    static void name##_tally(const struct order *order, const char *records, size_t count,       \
                             struct digit digit, size_t *sizes)                                  \
    {                                                                                            \
        tally(name##_shape, *order, records, count, digit, sizes, NULL);                         \
    }                                                                                            \
    __attribute__((nonnull)) static void name##_tally_two(                                       \
        const struct order *order, const char *records, size_t count, struct digit digit,        \
        size_t *sizes, size_t *upper_sizes)                                                      \
    {                                                                                            \
        tally(name##_shape, *order, records, count, digit, sizes, upper_sizes);                  \
    }                                                                                            \
    static void name##_scatter(const struct order *order, const char *records, size_t count,     \
                               struct digit digit, size_t *cursors, char *to)                    \
    {                                                                                            \
        scatter(name##_shape, *order, records, count, digit, cursors, to);                       \
    }                                                                                            \
    static void name##_scatter_far(const struct order *order, const char *records, size_t count, \
                                   struct digit digit, size_t *cursors, char *to, char *bursts)  \
    {                                                                                            \
        scatter_far(name##_shape, *order, records, count, digit, cursors, to, bursts);           \
    }                                                                                            \
    static struct span name##_mend(const struct order *order, char *records, size_t count,       \
                                   struct digit digit)                                           \
    {                                                                                            \
        return mend(name##_shape, *order, records, count, digit);                                \
    }

#define LIST_KERNELS(name, key_bytes, value_bytes, merging)                 \
    [(key_bytes) / 8][(value_bytes) / 4][merging] = {                       \
        name##_pack,      name##_unpack,  name##_survey,      name##_tally, \
        name##_tally_two, name##_scatter, name##_scatter_far, name##_mend},

#define EACH_PAYLOAD(apply, name, key_bytes, merging)                                     \
    apply(name##_bare, key_bytes, 0, merging) apply(name##_with32, key_bytes, 4, merging) \
        apply(name##_with64, key_bytes, 8, merging)

#define EACH_SHAPE(apply)                   \
    EACH_PAYLOAD(apply, plain32, 4, false)  \
    EACH_PAYLOAD(apply, plain64, 8, false)  \
    EACH_PAYLOAD(apply, merging32, 4, true) \
    EACH_PAYLOAD(apply, merging64, 8, true)

EACH_SHAPE(DEFINE_KERNELS)

static const struct kernels table[2][3][2] = {EACH_SHAPE(LIST_KERNELS)};

const struct kernels *kernels_for(uint32_t key_bytes, uint32_t value_bytes, bool merging,
                                  bool portable)
{
    (void)portable;
    return &table[key_bytes / 8][value_bytes / 4][merging];
}
