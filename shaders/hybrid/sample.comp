// Starts hybrid. One workgroup sorts a random sample of the keys, and from it chooses the linear
// map from keys to buckets, and how many coarse passes make those small enough. It may choose the
// sample sort or plain passes instead, if they would be quicker.
//
// These choices affect only the speed: each gives the same result. push.step, unless it is 0,
// forces the number of passes. push.begin is a SPLIT_ constant. push.end has SAMPLE_ flags.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/merge_sort.glsl"
#include "common/block_scan.glsl"
#include "common/sampling.glsl"
#include "common/varying_bits.glsl"
#include "hybrid/presorted.glsl"
#include "onesweep/init.glsl"

// A small job gets a small sample, which is quicker to sort.
const uint KEYS_PER_SAMPLE = 4096;
const uint MIN_SAMPLE_SIZE = 1024;

const uint MAX_COARSE = MAX_COARSE_PASSES(KEY_BYTES, DIGIT_BITS);

// Costs, in passes over all the keys.
const float FINISH_COST = 1.4;
const float SPLIT_COST = 2.9;  // to classify and partition the keys twice
const float PIECES_COST = 3.0; // to merge the pieces of a bucket
const float MERGE_COST = 1.05; // to merge ordered runs in pairs
const float GATHER_COST = 2.5; // to copy oversize buckets out, count them and copy them back
const float PACKING_COST = 0.3;

// A sweep over few keys takes as long as a pass over this many, for the sake of its dispatches.
const float SWEEP_COST_KEYS = 25e6;

// What choose_passes() returns for the sample sort.
const uint SPLITTERS = ~0u;

shared uint steps_seen;
shared uint descents_seen;
shared uint first_inlier;
shared uint last_inlier;
shared uint singles; // samples that equal no other

// For each number of passes, how many samples share a bucket with one a few ranks on; how many with
// one that is two ranks further still; and how many with one so far on that the bucket is oversize.
shared uint near_collisions[MAX_COARSE];
shared uint far_collisions[MAX_COARSE];
shared uint oversize_collisions[MAX_COARSE];

Key varying_bits;

void clear_findings()
{
    steps_seen = 0;
    descents_seen = 0;
    first_inlier = sample_size;
    last_inlier = 0;
    singles = 0;
    for (uint i = 0; i < MAX_COARSE; i++)
        near_collisions[i] = far_collisions[i] = oversize_collisions[i] = 0;
}

// The step from a random key to the next one.
uint sample_step()
{
    uint position = random_position(~THREAD, push.count - 1);
    uint next = min(position + 1, push.count - 1);

    return step_between(load_key(push.buffers.from.keys, position, 0),
                        load_key(push.buffers.from.keys, next, 0));
}

// An outlier lies farther from the bulk of the sample than the bulk is wide. Ends in a barrier.
void measure_sample()
{
    Key bulk_low = sampled(sample_size / 64);
    Key bulk_high = sampled(sample_size - 1 - sample_size / 64);
    Key reach = bulk_high - bulk_low;
    Key differences = 0;
    uint first = sample_size;
    uint last = 0;
    uint alone = 0;

    EACH_SAMPLE (rank) {
        Key ordinal = sampled(rank);
        if (max(ordinal, bulk_high) - min(ordinal, bulk_low) - reach <= reach) {
            first = min(first, rank);
            last = rank;
        }
        differences |= ordinal ^ bulk_low;
        alone += uint((rank == 0 || sampled(rank - 1) != ordinal) &&
                      (rank == sample_size - 1 || sampled(rank + 1) != ordinal));
    }

    atomicMin(first_inlier, first);
    atomicMax(last_inlier, last);
    atomicAdd(singles, alone);
    varying_bits = varying_in_any(differences);
}

// The true extremes lie a little beyond the sample's. The map must end at or before last_key().
Map choose_map()
{
    Key low = sampled(first_inlier);
    Key high = sampled(last_inlier);
    Key margin = (high - low) / 512 + 1;
    return map_between(low - min(low, margin), high + min(Key(push.mask) - high, margin));
}

// The number of samples that a full bucket holds, on average.
float samples_per_bucket()
{
    return float(CAPACITY) * float(sample_size) / float(push.count);
}

// With few distinct values, a bucket that holds just one of them is sorted, however large it is.
bool few_valued()
{
    return singles < sample_size / 256;
}

// How many leading digits two samples share, once they are mapped.
uint digits_in_common(uint rank, uint distance, Map map)
{
    if (rank + distance >= sample_size)
        return 0;

    Key a = sampled(rank);
    Key b = sampled(rank + distance);
    if (a == b && few_valued())
        return 0;
    return (31 - findMSB(mapped(a, map) ^ mapped(b, map))) / DIGIT_BITS;
}

// Ends in a barrier.
void count_collisions(Map map)
{
    uint distance = few_valued() ? 1 : 1 + uint(2 * samples_per_bucket());
    uint oversize_distance = 3 + uint(MAX_PIECES / 2 * samples_per_bucket());
    uint near[MAX_COARSE];
    uint far[MAX_COARSE];
    uint oversize[MAX_COARSE];

    UNROLLED (uint i = 0; i < MAX_COARSE; i++)
        near[i] = far[i] = oversize[i] = 0;
    EACH_SAMPLE (rank) {
        uint near_digits = digits_in_common(rank, distance, map);
        uint far_digits = digits_in_common(rank, distance + 2, map);
        uint oversize_digits = digits_in_common(rank, oversize_distance, map);
        UNROLLED (uint i = 0; i < MAX_COARSE; i++) {
            near[i] += uint(near_digits > i);
            far[i] += uint(far_digits > i);
            oversize[i] += uint(oversize_digits > i);
        }
    }
    UNROLLED (uint i = 0; i < MAX_COARSE; i++) {
        atomicAdd(near_collisions[i], near[i]);
        atomicAdd(far_collisions[i], far[i]);
        atomicAdd(oversize_collisions[i], oversize[i]);
    }
    barrier();
}

// The share of the keys that these passes would leave in buckets of more than a chunk.
//
// A bucket far over the limit holds many samples, so it shows as far collisions. One just over the
// limit rarely holds two, so such buckets show only as more near collisions than chance allows.
float large_share(uint passes)
{
    float near = float(near_collisions[passes - 1]) / float(sample_size);
    float far = float(far_collisions[passes - 1]) / float(sample_size);
    float chance = min(samples_per_bucket() / 2, 0.2);
    float noise = 3 * sqrt(chance / float(sample_size));

    // Two passes leave even keys in nearly full buckets. More are taken only for uneven keys, whose
    // buckets vary widely about the size that the near collisions show.
    float uneven = passes > 2 ? near / chance / 4 : 0;
    return near - far > chance + noise || far > 0.4 ? 1 : max(far, uneven);
}

bool may_pack()
{
    return (push.end & SAMPLE_PACKING) != 0;
}

float cost_of_plain()
{
    uint packed_digits = may_pack() ? packed_digit_count(varying_bits) : 0;

    return packed_digits != 0 ? float(packed_digits) + PACKING_COST
                              : float(digits_touched(varying_bits));
}

float cost_of_coarse(uint passes, float plain_cost)
{
    float oversize = float(oversize_collisions[passes - 1]) / float(sample_size);
    float cost = float(passes) + FINISH_COST + large_share(passes) * PIECES_COST;

    if (few_valued() && near_collisions[passes - 1] != 0)
        oversize = 1;
    if (oversize == 0)
        return cost;
    return cost + oversize * (plain_cost + GATHER_COST) + SWEEP_COST_KEYS / float(push.count);
}

// Once the average bucket nears a chunk's size, more and more are sorted in halves and merged.
float cost_of_splitters()
{
    float fill = float(push.count) / (float(MAX_CHILDREN * MAX_CHILDREN) * float(CAPACITY));

    return SPLIT_COST + FINISH_COST + smoothstep(0.85, 1.15, fill) * MERGE_COST;
}

// The cheapest number of coarse passes, or else 0 for plain passes, or SPLITTERS.
uint choose_passes(out float least_cost)
{
    float plain_cost = cost_of_plain();
    uint choice = 0;

    least_cost = plain_cost;
    for (uint passes = 1; passes <= MAX_COARSE; passes++) {
        float cost = cost_of_coarse(passes, plain_cost);
        if (cost < least_cost) {
            least_cost = cost;
            choice = passes;
        }
    }
    if (push.begin == SPLIT_NEVER || least_cost <= cost_of_splitters())
        return choice;
    least_cost = cost_of_splitters();
    return SPLITTERS;
}

// A merge reads keys more than once, so it needs keys that cannot change.
uint max_runs_for(float sort_cost)
{
    return is_untrusted() ? 1 : 1u << min(uint(sort_cost / MERGE_COST), MAX_MERGE_PASSES);
}

void start_state(Map map, bool splits, bool counts_extra_digit, uint max_runs)
{
    state.steps = steps_seen | (descents_seen < MAX_RUNS ? 0 : STEP_OFTEN_DOWN);
    state.max_runs = max_runs;
    state.descents = 0;
    state.splits = uint(splits);
    state.sampled = may_pack() ? SampledBits(sampled(0), varying_bits) : NOT_SAMPLED;
    state.map = map;
    state.extra_digits = uint(counts_extra_digit);
    state.gathered_count = 0;
    state.child_strips = 0;
    state.has_huge_bucket = 0;
    state.has_trial = push.end & SAMPLE_TRIAL;
    state.passed_chunks = 0;
    for (uint level = 0; level < SPLIT_LEVELS; level++)
        state.partition_grids[level] = grid_of(0);
    for (uint which = 0; which < CHUNK_LISTS; which++) {
        state.chunk_counts[which] = 0;
        state.chunk_grids[which] = grid_of(0);
    }
}

void main()
{
    uint step = sample_step();
    sample_size = min(max(push.count / KEYS_PER_SAMPLE, MIN_SAMPLE_SIZE), CAPACITY);
    if (THREAD == 0)
        clear_findings();
    clear_varying_bits();
    draw_sample(push.buffers.from.keys, Span(0, push.count), 0);
    sort_items(sample_size);
    atomicOr(steps_seen, step);
    atomicAdd(descents_seen, uint(step == STEP_DOWN));
    measure_sample();
    Map map = choose_map();
    count_collisions(map);

    bool forced = push.step != 0;
    float cost;
    uint cheapest = choose_passes(cost);
    uint choice = forced ? min(push.step, MAX_COARSE) : cheapest;
    bool splits = choice == SPLITTERS || push.begin == SPLIT_ALWAYS;
    uint passes = splits ? 0 : choice;

    // One more digit is counted, in case the exact counts show that it needs a pass. That estimate
    // is wrong for keys so crowded that no pass splits them, so then it is left out.
    bool counts_extra_digit = !forced && passes != 0 && passes < MAX_COARSE && !few_valued() &&
                              far_collisions[MAX_COARSE - 1] < sample_size / 32;
    uint digits = passes + uint(counts_extra_digit);

    init_sweep(COARSE_SWEEP, push.buffers, passes != 0 ? push.count : 0,
               32 - max(digits, 1) * DIGIT_BITS, digits);
    if (THREAD == 0)
        start_state(map, splits, counts_extra_digit, max_runs_for(cost));
}
