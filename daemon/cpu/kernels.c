/* Compiles the loops for each shape of record and each instruction set, and picks among them. */
#include "daemon/cpu/kernels.h"

#include "daemon/cpu/radix_kernels.h"
#include "daemon/cpu/rank_sort_kernel.h"
#include "daemon/cpu/top_k_kernels.h"

/* The sets share their source, so a sanitizer would learn nothing from more than one. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HAS_X86_SETS
#endif

#define TARGET_portable
#define TARGET_avx2 __attribute__((target("avx2,bmi2")))
#define TARGET_avx512 __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,bmi2")))

/* Keys of up to this size together are sorted quicker by rank_sort() than by digits. */
#define RANK_SORT_BYTES_portable 128
#define RANK_SORT_BYTES_avx2 320
#define RANK_SORT_BYTES_avx512 (MAX_RANK_SORTED * sizeof(uint32_t))

#define DEFINE_KERNELS(set, name, key_bytes, value_bytes, codes_can_tie)                           \
    static const struct record_shape name##_shape = {key_bytes, value_bytes, codes_can_tie};       \
    static TARGET_##set void name##_pack(const struct key_order *order, const char *keys,          \
                                         const char *values, uint64_t first_position,              \
                                         size_t count, char *records)                              \
    {                                                                                              \
        pack(name##_shape, *order, keys, values, first_position, count, records);                  \
    }                                                                                              \
    static TARGET_##set void name##_unpack(const struct key_order *order, const char *records,     \
                                           size_t count, char *keys, char *values)                 \
    {                                                                                              \
        unpack(name##_shape, *order, records, count, keys, values);                                \
    }                                                                                              \
    static TARGET_##set struct ordinal_stats name##_stats(const struct key_order *order,           \
                                                          const char *records, size_t count)       \
    {                                                                                              \
        return stats(name##_shape, *order, records, count);                                        \
    }                                                                                              \
    static TARGET_##set void name##_histogram(const struct key_order *order, const char *records,  \
                                              size_t count, struct digit digit, size_t *sizes)     \
    {                                                                                              \
        histogram(name##_shape, *order, records, count, digit, sizes);                             \
    }                                                                                              \
    static TARGET_##set void name##_histogram_pair(                                                \
        const struct key_order *order, const char *records, size_t count,                          \
        const struct digit digits[2], size_t sizes[2][MAX_BUCKETS])                                \
    {                                                                                              \
        histogram_pair(name##_shape, *order, records, count, digits[0], digits[1], sizes);         \
    }                                                                                              \
    static TARGET_##set void name##_sample(const struct key_order *order, const char *records,     \
                                           uint32_t count, size_t sample_count,                    \
                                           uint64_t *ordinals)                                     \
    {                                                                                              \
        sample(name##_shape, *order, records, count, sample_count, ordinals);                      \
    }                                                                                              \
    static TARGET_##set void name##_scatter(const struct key_order *order, const char *records,    \
                                            size_t count, struct digit digit, size_t *cursors,     \
                                            char *to)                                              \
    {                                                                                              \
        scatter(name##_shape, *order, records, count, digit, cursors, to);                         \
    }                                                                                              \
    static TARGET_##set void name##_histogram_piecewise(                                           \
        const struct key_order *order, const char *records, size_t count,                          \
        const struct bucket_map *map, size_t *sizes)                                               \
    {                                                                                              \
        histogram_piecewise(name##_shape, *order, records, count, map, sizes);                     \
    }                                                                                              \
    static TARGET_##set void name##_scatter_streaming(                                             \
        const struct key_order *order, const char *records, size_t count,                          \
        const struct bucket_map *map, size_t *cursors, char *to, char *write_buffers)              \
    {                                                                                              \
        if (map->is_piecewise)                                                                     \
            scatter_streaming(name##_shape, *order, records, count, map, map->pieces, cursors, to, \
                              write_buffers);                                                      \
        else                                                                                       \
            scatter_streaming(name##_shape, *order, records, count, map, NULL, cursors, to,        \
                              write_buffers);                                                      \
    }                                                                                              \
    static TARGET_##set struct span name##_insertion_sort(                                         \
        const struct key_order *order, char *records, size_t count, struct digit digit)            \
    {                                                                                              \
        return insertion_sort(name##_shape, *order, records, count, digit);                        \
    }                                                                                              \
    static TARGET_##set void name##_rank_sort(const struct key_order *order, char *records,        \
                                              size_t count)                                        \
    {                                                                                              \
        rank_sort(name##_shape, *order, records, count);                                           \
    }                                                                                              \
    static TARGET_##set uint64_t name##_min_ordinal(const struct key_order *order,                 \
                                                    const char *keys, size_t count)                \
    {                                                                                              \
        return min_ordinal(name##_shape, *order, keys, count);                                     \
    }                                                                                              \
    static TARGET_##set void name##_histogram_within(                                              \
        const struct key_order *order, const char *records, size_t count, struct digit digit,      \
        uint64_t max, size_t *sizes)                                                               \
    {                                                                                              \
        histogram_within(name##_shape, *order, records, count, digit, max, sizes);                 \
    }                                                                                              \
    static TARGET_##set size_t name##_filter(const struct key_order *order, char *records,         \
                                             size_t count, uint64_t ordinal, size_t ties)          \
    {                                                                                              \
        return filter(name##_shape, *order, records, count, ordinal, ties);                        \
    }

#define LIST_KERNELS(set, name, key_bytes, value_bytes, codes_can_tie)                          \
    [(key_bytes) / 8][(value_bytes) / 4][codes_can_tie] = {name##_pack,                         \
                                                           name##_unpack,                       \
                                                           name##_stats,                        \
                                                           name##_histogram,                    \
                                                           name##_histogram_pair,               \
                                                           name##_sample,                       \
                                                           name##_scatter,                      \
                                                           name##_histogram_piecewise,          \
                                                           name##_scatter_streaming,            \
                                                           name##_insertion_sort,               \
                                                           name##_rank_sort,                    \
                                                           RANK_SORT_BYTES_##set / (key_bytes), \
                                                           name##_min_ordinal,                  \
                                                           name##_histogram_within,             \
                                                           name##_filter},

/* clang-format off */
#define EACH_PAYLOAD(apply, set, name, key_bytes, codes_can_tie) \
    apply(set, name##_bare, key_bytes, 0, codes_can_tie)         \
    apply(set, name##_with32, key_bytes, 4, codes_can_tie)       \
    apply(set, name##_with64, key_bytes, 8, codes_can_tie)
/* clang-format on */

#define EACH_SHAPE(apply, set)                        \
    EACH_PAYLOAD(apply, set, set##_plain32, 4, false) \
    EACH_PAYLOAD(apply, set, set##_plain64, 8, false) \
    EACH_PAYLOAD(apply, set, set##_tying32, 4, true)  \
    EACH_PAYLOAD(apply, set, set##_tying64, 8, true)

/* By the size of a key, the size of its payload, and whether codes can tie. */
struct kernel_set {
    struct cpu_kernels kernels[2][3][2];
};

#define DEFINE_SET(name)             \
    EACH_SHAPE(DEFINE_KERNELS, name) \
    static const struct kernel_set name##_set = {{EACH_SHAPE(LIST_KERNELS, name)}};

DEFINE_SET(portable)

#ifdef HAS_X86_SETS
DEFINE_SET(avx2)
DEFINE_SET(avx512)

static const struct kernel_set *best_set(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return &portable_set;
    if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq"))
        return &avx2_set;
    return &avx512_set;
}
#else
static const struct kernel_set *best_set(void)
{
    return &portable_set;
}
#endif

const struct cpu_kernels *kernels_for(uint32_t key_bytes, uint32_t value_bytes, bool codes_can_tie,
                                      bool portable)
{
    const struct kernel_set *set = portable ? &portable_set : best_set();

    return &set->kernels[key_bytes / 8][value_bytes / 4][codes_can_tie];
}
