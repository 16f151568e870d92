// Turns the strips' counts into the counts before them, in the first push.end rows of the table. A
// workgroup takes a row.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common.glsl"
#include "keys.glsl"
#include "scan.glsl"
#include "strip.glsl"

const uint RUN = 4; // neighbouring strips to a thread

void main()
{
    uint row = group_index();
    uint total = 0;
    if (row >= push.end)
        return;

    ROLLED (uint first = 0; first < push.strips; first += RUN * THREADS) {
        uint own = first + THREAD * RUN;
        uint counts[RUN];
        uint sum = 0;
        UNROLLED (uint i = 0; i < RUN; i++) {
            counts[i] = own + i < push.strips ? table_at(row, own + i) : 0;
            sum += counts[i];
        }

        uint before = total + sum_before(sum);
        UNROLLED (uint i = 0; i < RUN; i++) {
            if (own + i < push.strips)
                table_at(row, own + i) = before;
            before += counts[i];
        }
        total += sum_of_all();
        barrier();
    }
    if (THREAD == 0)
        table_at(row, push.strips) = total;
}
