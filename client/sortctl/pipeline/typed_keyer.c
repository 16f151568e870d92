/* The keyer for records whose words already are keys of one of the daemon's types. */
#include "client/sortctl/base/key_kind.h"
#include "client/sortctl/pipeline/keyer.h"

struct typed_keys {
    const uint64_t *words;
    size_t key_size;
};

static void copy_keys(const void *context, void *keys, size_t begin, size_t end)
{
    const struct typed_keys *typed = context;

    keys_from_words(keys, typed->key_size, typed->words + begin, end - begin);
}

static struct sort_result sort_typed(const struct keyer *keyer, struct job_runner *runner,
                                     sortd_job job, const struct records *records,
                                     bool keys_suffice)
{
    struct typed_keys typed = {records->words, sortd_key_size(keyer->job.key_type)};

    (void)keys_suffice;
    return runner_argsort(runner, job, copy_keys, &typed);
}

static void typed_merge_key(const struct keyer *keyer, const struct records *records,
                            size_t position, struct spill_header *header)
{
    const sortd_job *job = &keyer->job;
    uint64_t word = records->words[position];

    if (job->bit_high)
        word = word << (64 - job->bit_high) >> (64 - job->bit_high + job->bit_low);
    header->key = key_order(job->key_type, word, job->flags & SORTD_DESCENDING);
}

struct keyer typed_keyer(sortd_job job)
{
    return (struct keyer){job, .sort = sort_typed, .merge_key = typed_merge_key};
}
