// Hybrid's last step: a workgroup sorts the buckets of one window in shared memory, and writes them
// where the job wants them. A job that fits in shared memory is this one dispatch.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "chunk.glsl"
#include "window.glsl"

// Every load comes before a barrier and every store after it, so this may work in place.
void finish_chunk(Arrays from, Span chunk)
{
    uint position = chunk.begin + THREAD;
    Value values[ROWS];

    chunk_size = size_of(chunk);
    EACH_ROW (row)
        chunk_keys[row] = load_key(from.keys, position, row * THREADS);
    if (VALUE_WORDS != 0 && (X & 256) != 0) {
        EACH_ROW (row)
            values[row] = load_value(from.values, position, row * THREADS);
    }
    sort_chunk();

    if (VALUE_WORDS != 0 && (X & 256) == 0) {
        EACH_ROW (row)
            values[row] = load_value(from.values, position, row * THREADS);
    }
    EACH_ROW (row)
        store_key(push.route.to.keys, position, row * THREADS, staged_key(index_in(row)));
    if (VALUE_WORDS == 0)
        return;

    barrier();
    EACH_ROW (row)
        stage_value(chunk_ranks[row], values[row]);
    barrier();
    EACH_ROW (row)
        store_value(push.route.to.values, position, row * THREADS, staged_value(index_in(row)));
}

// The plain sweep has sorted these already.
void deliver_oversize(Arrays from, Duties duties)
{
    if (from == push.route.to)
        return;
    UNROLLED (uint i = 0; i < 2; i++) {
        Span part = duties.oversize[i];
        copy_run(from, part.begin, push.route.to, part.begin, size_of(part));
    }
}

void main()
{
    Arrays from = push.route.from;
    Span chunk = Span(0, push.count);
    uint end = push.count;

    if (push.state_address != 0) {
        uint window = push.begin + group_index();
        if (window >= push.end)
            return;

        Duties duties = duties_of(window);
        from = sweep.result;
        deliver_oversize(from, duties);
        chunk = duties.chunks[0];
        end = chunk.end + size_of(duties.chunks[1]);
    }

    // A window's second chunk follows its first.
    ROLLED (; size_of(chunk) != 0; chunk = Span(chunk.end, end)) {
        finish_chunk(from, chunk);
        if (chunk.end != end)
            barrier();
    }
}
