/*
 * A keyer turns a batch's records into keys, so the rest of the pipeline knows no key types.
 * typed_keyer.c serves binary keys, and numbers/table_keyer.c exact decimals and text.
 */
#pragma once

#include "client/sortctl/jobs/runner.h"
#include "client/sortctl/pipeline/spill.h"

struct keyer {
    sortd_job job; /* the direction, key type, bit range and top count that were asked for */
    const void *context;

    /*
     * Makes a batch's keys, which need only compare with each other, and has the daemon sort them.
     * The job is the one above, with the batch's count and segments. The result is a permutation,
     * or, if keys_suffice, it may be the sorted keys.
     */
    struct sort_result (*sort)(const struct keyer *keyer, struct job_runner *runner, sortd_job job,
                               const struct records *records, bool keys_suffice);

    /* Sets a header's key, which must compare across batches, and says if it is inexact. */
    void (*merge_key)(const struct keyer *keyer, const struct records *records, size_t position,
                      struct spill_header *header);

    /* Instead of merge_key(): appends a key of any length, whose bytes compare across batches. */
    void (*long_key)(const struct keyer *keyer, const struct records *records, size_t position,
                     struct byte_buffer *key);

    /* Compares records whose merge keys tie but are inexact. Its context is the keyer. */
    spill_compare_fn *compare;

    /* Keep only the first of records that compare equal. sort() does that within its batch. */
    bool unique;
};

/* For records whose words are keys of the job's type: numbers with --type, and log times. */
struct keyer typed_keyer(sortd_job job);
