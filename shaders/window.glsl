// How hybrid shares out its buckets, which may be of any size and number, with no table of them.
//
// The positions are cut into windows of WINDOW, which is at most CAPACITY. A window sorts the
// bucket at its start, unless that runs on into the next window, and the buckets that lie wholly
// inside it. A bucket of more than CAPACITY keys is oversize: the windows that it covers each hand
// their part of it to the plain sweep.

layout(buffer_reference, std430, buffer_reference_align = 8) buffer WindowRef { Window it; };

#define window_at(index) WindowRef(push.list + uint64_t(index) * WINDOW_BYTES).it

#define chunk_at(index) window_at((index) / 2).chunks[(index) % 2]
#define clump_at(index) window_at((index) / 2).clumps[(index) % 2]

struct Duties {
    Span chunks[2];   // to sort in shared memory
    Span oversize[2]; // parts of oversize buckets
};

uint size_of(Span span)
{
    return span.end - span.begin;
}

uint window_count()
{
    return divide_up(push.count, WINDOW);
}

Duties duties_of(uint window)
{
    const Span NONE = Span(0, 0);
    Span own = Span(window * WINDOW, min((window + 1) * WINDOW, push.count));
    Span first = window_at(window).bucket;
    Span next = window_at(window + 1).bucket;
    Duties duties = Duties(Span[](NONE, NONE), Span[](NONE, NONE));

    if (size_of(first) > CAPACITY)
        duties.oversize[0] = Span(own.begin, min(first.end, own.end));
    if (first.end > own.end)
        return duties;

    if (size_of(next) > CAPACITY)
        duties.oversize[1] = Span(next.begin, own.end);
    if (size_of(first) > CAPACITY)
        duties.chunks[0] = Span(first.end, next.begin);
    else if (next.begin - first.begin <= CAPACITY)
        duties.chunks[0] = Span(first.begin, next.begin);
    else
        duties.chunks = Span[](first, Span(first.end, next.begin));
    return duties;
}
