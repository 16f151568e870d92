// A strip is the run of consecutive tiles that one workgroup goes through. push.strips of them
// share the job's tiles evenly, unless they are listed in push.list. A list may end in empty ones
// that no workgroup takes. Their counts in the table are then stale, and so is each row's total.
//
// push.table has a row for each digit value, with a word for each strip and one for the total. An
// upsweep writes each strip's count there, and reduce_scan/scan.comp replaces it by the count in
// all earlier strips.

const uint BLOCK_ROWS = STREAM_KEYS_PER_THREAD;
const uint BLOCK = BLOCK_ROWS * THREADS;

#define EACH_BLOCK(first, span) ROLLED (uint first = span.begin; first < span.end; first += BLOCK)
#define EACH_BLOCK_ROW(row) UNROLLED (uint row = 0; row < BLOCK_ROWS; row++)

layout(buffer_reference, std430, buffer_reference_align = 4) buffer StripRef { Strip it; };

#define table_at(row, strip) \
    Words(push.table + (uint64_t(row) * (push.strips + 1) + (strip)) * 4).at[0]

// False for the extra workgroups that a grid may have.
bool has_strip()
{
    return group_index() < push.strips;
}

Strip own_strip()
{
    if (push.list != 0)
        return StripRef(push.list + uint64_t(group_index()) * STRIP_BYTES).it;

    uint count = live_count();
    uint tiles = divide_up(count, TILE);
    uint share = divide_up(tiles, push.strips);
    uint begin = min(min(group_index() * share, tiles) * TILE, count);
    return Strip(Span(begin, begin + min(share * TILE, count - begin)), Span(0, push.strips), 0);
}

uint block_position(uint first, uint row)
{
    return first + row * THREADS + THREAD;
}

// Rows past the end repeat the last key, so that no branch keeps the loads from overlapping.
void load_block(uint first, uint end, out Key keys[BLOCK_ROWS])
{
    if (end - first >= BLOCK) {
        EACH_BLOCK_ROW (row)
            keys[row] = load_key(push.buffers.from.keys, first + THREAD, row * THREADS);
    } else {
        EACH_BLOCK_ROW (row)
            keys[row] =
                load_key(push.buffers.from.keys, min(block_position(first, row), end - 1), 0);
    }
}
