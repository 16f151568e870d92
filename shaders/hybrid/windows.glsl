// Divides the linear map's buckets among workgroups. Buckets may be of any size and number, and
// there is no table of them. push.table holds a Window for each window.
//
// The positions are cut into windows of WINDOW keys, which is at most CAPACITY. A window's work is
// the bucket at its start, unless that runs on into the next window, and the buckets that lie
// wholly inside it. These make one or two chunks. A bucket of more than CAPACITY keys is cut into
// pieces by the first window that starts in it. One of more than MAX_BUCKET keys is oversize, and
// each window that it covers hands its own part of that bucket to the plain sweep.

#include "hybrid/chunk_lists.glsl"

layout(buffer_reference, std430, buffer_reference_align = 8) buffer WindowRef { Window it; };

#define window_at(index) WindowRef(push.table + uint64_t(index) * WINDOW_BYTES).it

struct WindowWork {
    Span chunks[3];   // to sort in shared memory, the last in pieces
    Span oversize[2]; // parts of oversize buckets
};

uint window_count()
{
    return divide_up(push.count, WINDOW);
}

WindowWork work_of(uint window)
{
    const Span NONE = Span(0, 0);
    Span own = Span(window * WINDOW, min((window + 1) * WINDOW, push.count));
    Span first = window_at(window).bucket;
    Span next = window_at(window + 1).bucket;
    WindowWork work = WindowWork(Span[](NONE, NONE, NONE), Span[](NONE, NONE));

    if (size_of(first) > MAX_BUCKET)
        work.oversize[0] = Span(own.begin, min(first.end, own.end));
    else if (size_of(first) > CAPACITY && own.begin - first.begin < WINDOW)
        work.chunks[2] = first;
    if (first.end > own.end)
        return work;

    if (size_of(next) > MAX_BUCKET)
        work.oversize[1] = Span(next.begin, own.end);
    if (size_of(first) > CAPACITY)
        work.chunks[0] = Span(first.end, next.begin);
    else if (next.begin - first.begin <= CAPACITY)
        work.chunks[0] = Span(first.begin, next.begin);
    else
        work.chunks = Span[](first, Span(first.end, next.begin), NONE);
    return work;
}
