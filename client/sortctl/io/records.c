#include "client/sortctl/io/records.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(2 * TEXT_MAX_BUDGET_BYTES - 1 <= UINT64_MAX >> RECORD_SIZE_BITS,
               "every offset fits a place");

void records_init(struct records *records, const struct text *text, size_t capacity)
{
    *records = (struct records){.text = text, .long_lock = PTHREAD_MUTEX_INITIALIZER};
    records->places = region_reserve(&records->memory, capacity * sizeof *records->places);
}

void records_deinit(struct records *records)
{
    region_deinit(&records->memory);
    free(records->long_records);
}

void records_keep(struct records *records, size_t from, size_t count)
{
    uint64_t *places = records->places;

    if (from != records->count)
        memmove(places + records->count, places + from, count * sizeof *places);
    records->count += count;
}

size_t records_add_long(struct records *records, struct span record)
{
    if (span_size(record) > RECORD_MAX_BYTES)
        text_refuse_long(records->text, record.begin);
    pthread_mutex_lock(&records->long_lock);
    size_t index = records->long_count++;
    records->long_records = reallocate(records->long_records, index + 1, sizeof record);
    records->long_records[index] = record;
    pthread_mutex_unlock(&records->long_lock);
    return index;
}
