#include "client/sortctl/io/records.h"

#include <stdlib.h>

_Static_assert(TEXT_MAX_BYTES - 1 <= UINT64_MAX >> RECORD_SIZE_BITS, "every offset fits a place");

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

size_t records_add_long(struct records *records, struct span record)
{
    pthread_mutex_lock(&records->long_lock);
    size_t index = records->long_count++;
    records->long_records = reallocate(records->long_records, index + 1, sizeof record);
    records->long_records[index] = record;
    pthread_mutex_unlock(&records->long_lock);
    return index;
}
