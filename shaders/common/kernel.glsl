// Every kernel includes this first. It declares the specialization constants, the push constants,
// the job's State and Report, and the numbering of threads.
//
// Each kernel is compiled for KEY_BYTES of 4 and of 8; all else is a specialization constant.
// Subgroups are full and exactly LANES wide, which may be anything from 4 to 128.
//
// Every barrier and every subgroup operation must be reached by the whole workgroup together. Only
// then does Vulkan promise that a subgroup's lanes all take part, and lavapipe treats a subgroup's
// barrier as the workgroup's. tests/shaders/uniformity.py checks this in the compiled kernels.
//
// A kernel that defines PORTABLE uses no subgroup operation. It treats each run of PORTABLE_LANES
// threads as a subgroup, and they communicate through shared memory and workgroup barriers.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_memory_scope_semantics : require
#ifndef PORTABLE
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#endif

#include "abi.h"

layout(local_size_x_id = SPEC_THREADS) in;

layout(constant_id = SPEC_THREADS) const uint THREADS = 32;
layout(constant_id = SPEC_LANES) const uint LANES = 32;
layout(constant_id = SPEC_FLOAT_KEYS) const bool FLOAT_KEYS = false;
layout(constant_id = SPEC_VALUE_WORDS) const uint VALUE_WORDS = 0; // of payload: 0, 1 or 2
layout(constant_id = SPEC_DIGIT_BITS) const uint DIGIT_BITS = 8;
layout(constant_id = SPEC_TILE) const uint TILE = 32;         // keys to a workgroup of a pass
layout(constant_id = SPEC_CAPACITY) const uint CAPACITY = 32; // keys that shared memory can sort
layout(constant_id = SPEC_WINDOW) const uint WINDOW = 32;     // see hybrid/windows.glsl
layout(constant_id = SPEC_COARSE) const bool COARSE = false;  // whether it is hybrid's coarse sweep
layout(constant_id = SPEC_POLLS) const uint POLLS = 1;        // see onesweep/lookback.glsl
layout(constant_id = SPEC_MAX_GROUPS) const uint MAX_GROUPS = 65535; // in one dimension
layout(constant_id = SPEC_TRACE) const bool TRACE = false;
layout(constant_id = SPEC_IN_PARTS) const bool IN_PARTS = false; // whether grids may be cut up
layout(constant_id = SPEC_TILE_THREADS) const uint TILE_THREADS = 32; // that move a TILE
layout(constant_id = SPEC_TRIAL) const bool TRIAL = false;       // see hybrid/judge_trial.comp

const uint SUBGROUPS = THREADS / LANES;
const uint LANE_BITS = 2 + uint(LANES > 4) + uint(LANES > 8) + uint(LANES > 16) + uint(LANES > 32) +
                       uint(LANES > 64);
const uint RADIX = 1u << DIGIT_BITS;

layout(push_constant, std430) uniform PushBlock { Push push; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer StateRef { State it; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer ReportRef { Report it; };

#define report ReportRef(push.report_address).it
#define state StateRef(push.state_address).it
#define sweep state.sweeps[COARSE ? COARSE_SWEEP : PLAIN_SWEEP]

#ifdef PORTABLE
#define THREAD gl_LocalInvocationIndex
#define LANE (THREAD % LANES)
#define SUBGROUP (THREAD / LANES)
#define LANES_SCOPE gl_ScopeWorkgroup
#else
// Vulkan does not tie gl_LocalInvocationIndex to subgroups, so threads are numbered by subgroup.
#define LANE gl_SubgroupInvocationID
#define SUBGROUP gl_SubgroupID
#define THREAD (SUBGROUP * LANES + LANE)
#define LANES_SCOPE gl_ScopeSubgroup
#endif

#define UNROLLED [[unroll]] for
#define ROLLED [[dont_unroll]] for

// A barrier for shared memory, among the lanes of one subgroup.
void lane_barrier()
{
    controlBarrier(LANES_SCOPE, LANES_SCOPE, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

// barrier() orders shared memory alone. This lets an IN_PLACE kernel store over what it has loaded.
void barrier_for_buffers()
{
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,
                   gl_StorageSemanticsBuffer | gl_StorageSemanticsShared,
                   gl_SemanticsAcquireRelease);
}

// Returns the same number, but the compiler cannot know that. So it recomputes whatever depends on
// the result, instead of keeping an earlier copy in registers. With fewer registers to a thread,
// more workgroups run at once.
uint opaque(uint number)
{
    return number & push.all_ones;
}

// Returns 1, in a way that seems to differ between lanes. If an atomic's addend is the same in all
// lanes, NVIDIA's compiler adds a test for equal addresses, which serializes a thread's atomics.
uint opaque_one()
{
    return uint(THREAD <= push.all_ones);
}

// Returns a condition that is the same in all threads, in a way that shows the compiler so. Under
// any other branch or loop that depends on data, NVIDIA's makes each ballot a call, several times
// as slow.
bool known_uniform(bool condition)
{
#ifdef PORTABLE
    return condition;
#else
    return subgroupAny(condition);
#endif
}

// Tells the tests that one of the TRACE_ paths ran. Without --tune trace=1 it compiles to nothing.
void trace(uint path)
{
    if (TRACE)
        atomicOr(report.trace, 1u << path);
}

uint divide_up(uint value, uint divisor)
{
    return value / divisor + uint(value % divisor != 0);
}

uint multiply_high(uint a, uint b)
{
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

// A grid of at least this many workgroups. It may have a few more, which must do nothing.
Grid grid_of(uint groups)
{
    uint rows = max(divide_up(groups, MAX_GROUPS), 1);
    return Grid(divide_up(groups, rows), rows, 1);
}

// A large grid is dispatched a few rows at a time, so gl_NumWorkGroups.y says nothing of its size.
uint group_index()
{
    uint row = gl_WorkGroupID.y + (IN_PARTS ? push.packed / PUSH_ROW : 0);
    return row * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}
