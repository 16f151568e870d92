/* It stops at the first record that is out of order, which in a shuffled file comes at once. */
#include "client/sortctl/logs/stream/ordered.h"

#include <sys/resource.h>

#include "client/sortctl/logs/prescan.h"
#include "client/sortctl/logs/stream/merge.h"

/* Less than this is quicker to read once and sort, and takes no more memory that way. */
#define MIN_MERGED_BYTES (16 * MIB)

#define RESERVED_FDS 32

#define BATCH_BYTES (7 * MIB)

static bool is_worth_merging(const struct log_list *list)
{
    uint64_t size_bytes = 0;
    size_t series_count = log_list_count_series(list);
    struct rlimit files;

    for (size_t i = 0; i < list->count; i++) {
        if (!list->logs[i]->location.is_repeatable)
            return false;
        size_bytes += list->logs[i]->location.size_bytes;
    }
    return size_bytes >= MIN_MERGED_BYTES && series_count <= MAX_MERGED_SERIES &&
           getrlimit(RLIMIT_NOFILE, &files) == 0 && series_count + RESERVED_FDS <= files.rlim_cur;
}

static bool all_are_ordered(struct log_list *list, struct output_headers *headers)
{
    struct log_source source = {list, .end = list->count, SOURCE_EAGER, .headers = headers};
    struct record_batch batch = {0};
    const struct log_series *series = NULL;
    int64_t previous_ns = INT64_MIN;
    bool is_ordered = true;

    log_source_init(&source, BATCH_BYTES);
    while (is_ordered && log_source_next(&source, &batch)) {
        for (size_t i = 0; i < source.text.file_count; i++) {
            const struct log_file *log = log_source_logs(&source)[i];

            if (log->series != series)
                previous_ns = INT64_MIN;
            series = log->series;
            is_ordered &= log_file_batch_is_ordered(&log->batch, &previous_ns);

            /* A merge cannot take a line back to its record if a batch ends between the two. */
            is_ordered &= !log->progress.is_interleaved;
        }
    }
    records_deinit(&batch.records);
    if (!is_ordered)
        text_abandon(&source.text);
    return is_ordered;
}

bool ordered_check(struct log_list *list, struct output_headers *headers)
{
    if (!is_worth_merging(list))
        return false;
    for (size_t i = 0; i < list->count; i = log_list_series_end(list, i)) {
        if (prescan_looks_shuffled(list->logs[i]))
            return false;
    }

    bool is_ordered = all_are_ordered(list, headers);

    for (size_t i = 0; i < list->count; i++)
        log_file_rewind(list->logs[i]);
    if (!is_ordered) {
        headers_deinit(headers);
        *headers = (struct output_headers){0};
    }
    return is_ordered;
}
