// Turns the strips' counts into the counts before them, in the first push.end rows of the table. A
// row has a team of push.begin threads, so that short rows share a workgroup.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common.glsl"
#include "keys.glsl"
#include "scan.glsl"
#include "strip.glsl"

shared uint sums[THREADS + 1];

// The sums over the team's earlier threads, and over all of it. Ends in a barrier.
uvec2 sum_in_team(uint value)
{
    uint leader = THREAD - THREAD % push.begin;
    uint before = sum_before(value);

    sums[THREAD] = before;
    if (THREAD == THREADS - 1)
        sums[THREADS] = before + value;
    barrier();

    uvec2 result = uvec2(before, sums[leader + push.begin]) - sums[leader];
    barrier();
    return result;
}

void main()
{
    uint row = (group_index() * THREADS + THREAD) / push.begin;
    uint seat = THREAD % push.begin;
    uint strips = row < push.end ? push.strips : 0;
    uint total = 0;

    ROLLED (uint first = 0; first < push.strips; first += PREFIX_RUN * push.begin) {
        uint own = first + seat * PREFIX_RUN;
        uint counts[PREFIX_RUN];
        uint sum = 0;
        UNROLLED (uint i = 0; i < PREFIX_RUN; i++) {
            counts[i] = own + i < strips ? table_at(row, own + i) : 0;
            sum += counts[i];
        }

        uvec2 team_sums = sum_in_team(sum);
        uint before = total + team_sums.x;
        UNROLLED (uint i = 0; i < PREFIX_RUN; i++) {
            if (own + i < strips)
                table_at(row, own + i) = before;
            before += counts[i];
        }
        total += team_sums.y;
    }
    if (seat == 0 && row < push.end)
        table_at(row, push.strips) = total;
}
