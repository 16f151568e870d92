// One workgroup decides what hybrid leaves to the plain sweep: nothing, the oversize buckets, or
// the whole job.
//
// Buckets are in order among themselves, so the oversize ones can be gathered, sorted as one array
// and put back. That needs twice their size, in the arrays that the coarse passes left free.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "open.glsl"
#include "scan.glsl"
#include "window.glsl"

shared uint oversize_total;

uint oversize_in(uint window)
{
    Duties duties = duties_of(window);
    return size_of(duties.oversize[0]) + size_of(duties.oversize[1]);
}

// Gives each window its place among the gathered keys, and returns their number.
uint place_oversize()
{
    uint share = divide_up(window_count(), THREADS);
    uint begin = min(THREAD * share, window_count());
    uint end = min(begin + share, window_count());

    uint sum = 0;
    for (uint window = begin; window < end; window++)
        sum += oversize_in(window);

    uint position = sum_before(sum);
    for (uint window = begin; window < end && sum != 0; window++) {
        window_at(window).gathered_at = position;
        position += oversize_in(window);
    }
    if (THREAD == THREADS - 1)
        oversize_total = position;
    barrier();
    return oversize_total;
}

Route gathered_route(Arrays bucketed, uint count)
{
    Arrays free = push.route.to;
    if (bucketed == free)
        free = push.route.spare;
    return Route(free, free,
                 Arrays(key_address(free.keys, count), value_address(free.values, count)));
}

void main()
{
    Arrays bucketed = sweep.result;
    uint oversize = state.any_oversize != 0 ? place_oversize() : 0;
    bool whole = sweep.pass_count == 0 || oversize > push.count / 2;

    if (whole)
        open_plain_sweep(Route(bucketed, push.route.to, push.route.spare), push.count);
    else
        open_plain_sweep(gathered_route(bucketed, oversize), oversize);

    if (THREAD == 0) {
        state.gathered_count = whole ? 0 : oversize;
        state.finish_grids[0] = grid_of(whole ? 0 : push.end);
        state.finish_grids[1] = grid_of(whole ? 0 : window_count() - push.end);
    }
}
