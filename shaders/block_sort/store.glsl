// Stores a chunk that bin_sort.glsl or radix_sort.glsl has sorted. Every load comes before a
// barrier and every store after it, so a chunk may be sorted in place.

// The values go through `exchange` after the keys, hence the barriers. The lane barriers only keep
// the compiler from moving each shared load into its store's branch.
void store_chunk(Arrays from, Arrays to, Span chunk)
{
    Value values[ROWS];
    uint first = chunk.end - CAPACITY + THREAD;

    if (VALUE_WORDS != 0) {
        chunk_padding = opaque(chunk_padding);
        if (from.values == 0) {
            EACH_ROW (row)
                values[row] = index_value(first + row * THREADS);
        } else {
            EACH_ROW (row)
                values[row] = load_value(from.values, position_in(chunk, row), 0);
        }
    }
    EACH_ROW (row)
        chunk_keys[row] = exchanged_key(index_in(row));
    if (VALUE_WORDS == 0)
        lane_barrier();
    else
        barrier_for_buffers();
    EACH_ROW (row) {
        if (in_chunk(row))
            store_key(to.keys, first + row * THREADS, 0, chunk_keys[row]);
    }
    if (VALUE_WORDS == 0)
        return;

    EACH_ROW (row)
        put_value(chunk_ranks[row], values[row]);
    barrier();
    EACH_ROW (row)
        values[row] = exchanged_value(index_in(row));
    lane_barrier();
    EACH_ROW (row) {
        if (in_chunk(row))
            store_value(to.values, first + row * THREADS, 0, values[row]);
    }
}
