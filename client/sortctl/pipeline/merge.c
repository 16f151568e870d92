/* The streams meet in a tree of losers, so a record costs one comparison for each level. */
#include "client/sortctl/pipeline/merge.h"

#include "client/sortctl/base/byte_buffer.h"
#include "client/sortctl/base/progress.h"

struct merger {
    const struct merge_rules *rules;
    struct merge_stream *const *streams;
    size_t count;
    spill_emit_fn *emit;
    const void *context;

    /* Node i has the children 2i and 2i + 1, and stream s is leaf count + s. NULL has ended. */
    struct merge_stream **losers;
    struct region spares[2];

    uint64_t emitted;
    uint64_t last_key; /* these two are kept if the merge is unique */
    struct byte_buffer last_record;
};

static struct substr long_key_of(const struct merge_stream *stream, struct substr record)
{
    return (struct substr){record.begin - stream->header.long_key_bytes, record.begin};
}

static int compare_records(struct merger *merge, struct merge_stream *a, struct merge_stream *b)
{
    struct substr record_a = a->record(a, &merge->spares[0]);
    struct substr record_b = b->record(b, &merge->spares[1]);

    if (a->header.inexact || b->header.inexact)
        return merge->rules->compare(merge->rules->context, record_a, record_b);
    return substr_compare(long_key_of(a, record_a), long_key_of(b, record_b));
}

static inline bool is_decided_by_key(const struct spill_header *header)
{
    return !header->inexact && !header->long_key_bytes;
}

static inline bool precedes(struct merger *merge, struct merge_stream *a, struct merge_stream *b)
{
    if (!a || !b)
        return a;
    if (a->segment_end != b->segment_end)
        return a->segment_end < b->segment_end;
    if (a->header.key != b->header.key)
        return a->header.key < b->header.key;

    bool tie = is_decided_by_key(&a->header) && is_decided_by_key(&b->header);
    int comparison = tie ? 0 : compare_records(merge, a, b);

    return comparison ? comparison < 0 : a->number < b->number;
}

/* Leaves at the node whichever comes later, its own stream or this one, and returns the other. */
static inline struct merge_stream *play(struct merger *merge, size_t node,
                                        struct merge_stream *stream)
{
    struct merge_stream *rival = merge->losers[node];
    bool rival_wins = precedes(merge, rival, stream);

    merge->losers[node] = rival_wins ? stream : rival;
    return rival_wins ? rival : stream;
}

/* Reads each stream's first record, and returns the stream whose record comes first. */
static struct merge_stream *build_tree(struct merger *merge)
{
    struct merge_stream **winners = allocate(2 * merge->count + 2, sizeof(struct merge_stream *));

    for (size_t i = 0; i < merge->count; i++) {
        struct merge_stream *stream = merge->streams[i];

        stream->number = i;
        winners[merge->count + i] = stream->next(stream) ? stream : NULL;
    }
    for (size_t node = merge->count; node-- > 1;) {
        merge->losers[node] = winners[2 * node];
        winners[node] = play(merge, node, winners[2 * node + 1]);
    }

    struct merge_stream *first = winners[1];

    free(winners);
    return first;
}

/* Whether the record equals the last one that was written. If not, it takes that one's place. */
static bool repeats_last(struct merger *merge, uint64_t key, struct substr record)
{
    const struct merge_rules *rules = merge->rules;

    if (merge->emitted && key == merge->last_key &&
        rules->compare(rules->context, byte_buffer_substr(&merge->last_record), record) == 0)
        return true;
    merge->last_key = key;
    merge->last_record.size = 0;
    byte_buffer_append(&merge->last_record, record);
    return false;
}

static void write_merged(const void *context, struct output_block *block, size_t begin, size_t end)
{
    struct merger *merge = *(struct merger *const *)context;

    (void)begin;
    (void)end;
    progress_phase("merging", 0);
    for (struct merge_stream *first = build_tree(merge); first;) {
        struct substr record = first->record(first, &merge->spares[0]);
        size_t leaf = merge->count + first->number;

        if (!merge->rules->unique || !repeats_last(merge, first->header.key, record)) {
            merge->emit(merge->context, block, &first->header, record);
            if (++merge->emitted == merge->rules->top_count)
                break;
        }
        if (!first->next(first))
            first = NULL;
        for (size_t node = leaf / 2; node; node /= 2)
            first = play(merge, node, first);
    }
}

uint64_t merge_streams(const struct merge_rules *rules, struct merge_stream *const *streams,
                       size_t count, struct output *output, spill_emit_fn *emit,
                       const void *context)
{
    struct merger merge = {rules, streams, count, emit, .context = context};

    merge.losers = allocate(count, sizeof(struct merge_stream *));
    write_blocks(output, 1, 1, write_merged, &(struct merger *){&merge});
    for (size_t i = 0; i < ARRAY_LENGTH(merge.spares); i++)
        region_deinit(&merge.spares[i]);
    byte_buffer_deinit(&merge.last_record);
    free(merge.losers);
    return merge.emitted;
}
