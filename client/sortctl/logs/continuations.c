/* A stampless line joins the last record with its origin, or else the line before it. */
#include "client/sortctl/logs/continuations.h"

#include <glib.h>
#include <stdlib.h>

#include "client/sortctl/logs/origin.h"

/* A tag may be a request's ID, and so be new on every line. */
#define MAX_TAGS 10000

struct origin {
    struct substr name; /* first, since it is the key; its bytes follow this struct */
    bool has_record;
    bool has_own_format;
    struct record_owner last;
};

struct entry_origin {
    struct origin *origin; /* or NULL */
    bool is_other_writer;
};

struct origin_table {
    GHashTable *origins;

    /* An element for each entry of the batch. */
    struct entry_origin *entries;
    uint64_t *owners;
};

static guint hash_name(gconstpointer key)
{
    const struct substr *name = key;
    guint hash = 0;

    for (const char *at = name->begin; at < name->end; at++)
        hash = hash * 33 + (unsigned char)*at;
    return hash;
}

static gboolean is_same_name(gconstpointer a, gconstpointer b)
{
    return substr_compare(*(const struct substr *)a, *(const struct substr *)b) == 0;
}

void origin_table_free(struct origin_table *table)
{
    if (!table)
        return;
    g_hash_table_destroy(table->origins);
    free(table->entries);
    free(table->owners);
    free(table);
}

static struct origin *find_origin(struct origin_table *table, struct substr name, bool may_add)
{
    struct origin *origin = g_hash_table_lookup(table->origins, &name);

    if (!origin && may_add && substr_size(name)) {
        origin = allocate(1, sizeof *origin + substr_size(name));
        origin->name.begin = (char *)(origin + 1);
        origin->name.end = mempcpy(origin + 1, name.begin, substr_size(name));
        g_hash_table_add(table->origins, origin);
    }
    return origin;
}

void continuations_find_origins(struct log_file *log)
{
    const struct log_file_batch *batch = &log->batch;
    const struct log_format *format = &log->progress.format;
    struct origin_table *table = log->progress.origins;

    if (!table) {
        table = log->progress.origins = allocate(1, sizeof *table);
        table->origins = g_hash_table_new_full(hash_name, is_same_name, free, NULL);
    }
    table->entries = reallocate(table->entries, batch->count, sizeof *table->entries);
    table->owners = reallocate(table->owners, batch->count, sizeof *table->owners);
    for (size_t i = 0; i < batch->count; i++) {
        bool may_add = format->has_origins || (entry_details(batch)[i].kind != ENTRY_CONTINUATION &&
                                               g_hash_table_size(table->origins) < MAX_TAGS);
        struct origin *origin =
            find_origin(table, origin_name(format, entry_lines(batch, i).begin), may_add);

        if (origin)
            origin->has_own_format |= entry_details(batch)[i].kind == ENTRY_RECORD;
        table->entries[i] =
            (struct entry_origin){origin, origin && format->has_origins && !origin->has_own_format};
    }
}

bool continuations_is_other_writer(const struct log_file *log, size_t index)
{
    return log->progress.origins && log->progress.origins->entries[index].is_other_writer;
}

const uint64_t *continuations_owners(const struct log_file *log)
{
    return log->progress.origins ? log->progress.origins->owners : NULL;
}

/* Takes the first line off each header's entry, and drops the entry if that was all of it. */
static void drop_headers(struct log_file_batch *batch)
{
    uint64_t *places = batch->records->places + batch->first;
    struct entry_detail *details = entry_details(batch);
    int64_t *times = entry_times(batch);
    size_t kept = 0;

    for (size_t i = 0; i < batch->count; i++) {
        if (details[i].kind == ENTRY_HEADER) {
            struct substr lines = entry_lines(batch, i);

            lines.begin = next_line(lines.begin);
            if (!substr_size(lines))
                continue;
            records_set(batch->records, batch->first + i, lines);
            details[i].kind = ENTRY_CONTINUATION;
        }
        places[kept] = places[i];
        details[kept] = details[i];
        times[kept++] = times[i];
    }
    batch->count = kept;
}

/* Moves element i of the array to targets[i]. */
static void scatter(void *array, size_t size, const size_t *targets, size_t count)
{
    char *copy = memcpy(allocate(count, size), array, count * size);

    for (size_t i = 0; i < count; i++)
        memcpy((char *)array + targets[i] * size, copy + i * size, size);
    free(copy);
}

/* A counting sort by owner. Lines of the records of earlier batches go first. */
static void group_by_owner(struct log_file_batch *batch, uint64_t *owners, uint64_t first_ordinal)
{
    size_t *starts = allocate(batch->record_count + 2, sizeof *starts);
    size_t *targets = allocate(batch->count, sizeof *targets);

    for (size_t i = 0; i < batch->count; i++) {
        targets[i] = owners[i] < first_ordinal ? 0 : owners[i] - first_ordinal + 1;
        starts[targets[i] + 1]++;
    }
    for (size_t group = 0; group < batch->record_count; group++)
        starts[group + 1] += starts[group];
    for (size_t i = 0; i < batch->count; i++)
        targets[i] = starts[targets[i]]++;
    scatter(batch->records->places + batch->first, sizeof(uint64_t), targets, batch->count);
    scatter(entry_times(batch), sizeof(int64_t), targets, batch->count);
    scatter(entry_details(batch), sizeof(struct entry_detail), targets, batch->count);
    scatter(owners, sizeof *owners, targets, batch->count);
    free(targets);
    free(starts);
}

/* Returns whether any entry belongs to another record than the last before it. */
static bool assign_owners(struct log_file *log)
{
    struct log_file_batch *batch = &log->batch;
    struct origin_table *table = log->progress.origins;
    struct record_owner *owner = &log->progress.last_owner;
    uint64_t ordinal = log->progress.record_count;
    int64_t *times = entry_times(batch);
    bool interleaved = false;

    for (size_t i = 0; i < batch->count; i++) {
        struct origin *origin = table ? table->entries[i].origin : NULL;

        if (entry_details(batch)[i].kind == ENTRY_RECORD) {
            *owner = (struct record_owner){times[i], ordinal++};
            if (origin) {
                origin->has_record = true;
                origin->last = *owner;
            }
        } else if (origin && origin->has_record) {
            *owner = origin->last;
            interleaved |= owner->ordinal + 1 != ordinal;
        }
        times[i] = owner->instant_ns;
        if (table)
            table->owners[i] = owner->ordinal;
    }
    batch->record_count = ordinal - log->progress.record_count;
    return interleaved;
}

void continuations_join(struct log_file *log)
{
    struct log_file_batch *batch = &log->batch;
    struct log_progress *progress = &log->progress;

    if (!batch->first_line[LINE_ODD_ENTRY] && !progress->origins) {
        progress->last_owner = (struct record_owner){entry_times(batch)[batch->count - 1],
                                                     progress->record_count + batch->count - 1};
        return;
    }
    if (progress->header && !progress->origins)
        drop_headers(batch);

    /* The lines before a file's first record belong to it. */
    for (size_t i = 0; !progress->record_count; i++) {
        if (i == batch->count) {
            batch->count = batch->record_count = 0;
            return;
        }
        if (entry_details(batch)[i].kind == ENTRY_RECORD) {
            progress->last_owner.instant_ns = entry_times(batch)[i];
            break;
        }
    }
    if (assign_owners(log)) {
        progress->is_interleaved = true;
        group_by_owner(batch, progress->origins->owners, progress->record_count);
    }
}
