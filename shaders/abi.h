/*
 * The structs and constants that the daemon and its kernels share. This file is both C and GLSL;
 * every struct has the same layout in C and in std430, with no hidden padding.
 *
 * A job's choices that depend on its keys are made on the GPU: a planning kernel writes them into
 * the job's State, where later kernels and indirect dispatches read them.
 */
#ifndef SORTD_SHADERS_ABI_H
#define SORTD_SHADERS_ABI_H

#ifdef VULKAN
#define STRUCT(name) struct name
#else
#include <stdint.h>
#define STRUCT(name)          \
    typedef struct name name; \
    struct name
#endif

/* Specialization constants. common/kernel.glsl says what each means. */
#define SPEC_THREADS 0
#define SPEC_LANES 1
#define SPEC_FLOAT_KEYS 2
#define SPEC_VALUE_WORDS 3
#define SPEC_DIGIT_BITS 4
#define SPEC_TILE 5
#define SPEC_CAPACITY 6
#define SPEC_WINDOW 7
#define SPEC_COARSE 8
#define SPEC_POLLS 9
#define SPEC_MAX_GROUPS 10
#define SPEC_TRACE 11
#define SPEC_IN_PARTS 12
#define SPEC_TILE_THREADS 13
#define SPEC_TRIAL 14
#define SPEC_COUNT 15

#define MIN_DIGIT_BITS 4
#define MAX_DIGIT_BITS 9
#define MAX_PASSES 16 /* 64 bits in the narrowest digits */
#define MAX_BINS 4096 /* 64 bits in the widest digits: 8 times 512 */

/* The most passes that hybrid spends on placing keys in buckets. */
#define MAX_COARSE_PASSES(key_bytes, digit_bits) (((key_bytes) == 8 ? 32U : 24U) / (digit_bits))

/* Positions are 32 bits wide, less the room that a look-back status and a padded tile take. */
#define MAX_KEYS 0xfffe0000U

/* Slots among a workgroup's keys are packed into 16 bits or fewer. */
#define MAX_TILE 32768U
#define MAX_CAPACITY 8192U

/* Keys that a thread loads at once, in the kernels that only stream. */
#define STREAM_KEYS_PER_THREAD 16U

/* Digits of the radix sort in shared memory. */
#define LOCAL_DIGIT_BITS 8U

/* A level of the sample sort cuts each parent bucket into at most MAX_CHILDREN. */
#define SPLIT_LEVELS 2
#define MAX_SPLIT_BITS 8U
#define MAX_CHILDREN (1U << MAX_SPLIT_BITS)

/* A bucket of up to this many chunks is sorted in pieces, which are then merged. */
#define MAX_PIECES 16U

/* Portable kernels treat each run of this many threads as a subgroup. */
#define PORTABLE_LANES 32U

/* Neighbouring strips whose counts one thread sums. */
#define SCAN_RUN 8U

/* Keys that bitonic sorts in shared memory. */
#define BITONIC_BLOCK 1024U

/* Segments of up to TINY_SEGMENT keys are sorted together, those that start in one TINY_WINDOW. */
#define TINY_SEGMENT 64U
#define TINY_WINDOW 960U

/* A round of selection has a row for the keys below its range, and one for each digit value. */
#define SELECT_BITS 8U
#define SELECT_ROWS (1U + (1U << SELECT_BITS))

/* A top-k's threshold comes from the least of this many samples for each thread. */
#define THRESHOLD_SAMPLES_PER_THREAD 32U

/* The most blocks of keys in a strip of top_k/mark_candidates.comp. */
#define MAX_MARKED_BLOCKS 16U

/* Groups of keys for each thread, whose least ones bound the top of a segment. */
#define FILTER_GROUPS_PER_THREAD 4U

/* Shared words that a kernel may use beside its big arrays, for each subgroup and in all. */
#define SPARE_WORDS_PER_SUBGROUP 10U
#define SPARE_WORDS 32U

/* Device addresses. In an argsort's input, `values` is 0: each key's value is its position. */
STRUCT(Arrays)
{
    uint64_t keys;
    uint64_t values;
};

/* A sort from `from` into `to`. Both `to` and `spare` are overwritten; `from` may be either one. */
STRUCT(Buffers)
{
    Arrays from;
    Arrays to;
    Arrays spare;
};

/* VkDispatchIndirectCommand */
STRUCT(Grid)
{
    uint32_t x;
    uint32_t y;
    uint32_t z;
};

/* One radix pass. */
STRUCT(Pass)
{
    Arrays from;
    Arrays to;
    uint64_t settled_mask; /* the bits that earlier passes sorted by */
    Grid grid;
    uint32_t count; /* of keys, or 0 if the plan does without it */
    uint32_t shift;
    uint32_t first_bin;
    uint32_t ties_alike; /* equal keys cannot be told apart, so may swap */
    uint32_t unused;
};

/* A sweep has a list of passes for each of these. At most one of them has work. */
#define OWN_DIGITS 0
#define PACKED_DIGITS 1

/* What a sample of the keys says of the bits of their ordinals. */
STRUCT(SampledBits)
{
    uint64_t example;   /* any one of the ordinals */
    uint64_t differing; /* the bits in which some differ from it */
};

/* See onesweep/packing.glsl. */
STRUCT(Packing)
{
    SampledBits sampled;  /* the differing bits are the ones that are packed */
    uint64_t arrivals[6]; /* for each step, the places that it moves bits to */
    uint64_t packed_bits; /* where they all end */
    uint32_t digit_count; /* 0 if the keys are not packed */
    uint32_t is_refuted;  /* whether onesweep/histogram.glsl found that another bit varies */
};

/* A run of radix passes, least significant digit first. */
STRUCT(Sweep)
{
    /* Set by onesweep/init.glsl. */
    Buffers buffers;
    uint64_t counted_keys; /* buffers.from.keys, or else the histogram copies these to there */
    uint32_t count;
    uint32_t first_shift;
    uint32_t digit_count;
    Packing packing;

    /* Set by onesweep/histogram.glsl. */
    uint32_t disordered;
    uint32_t odd_floats; /* whether a key is a NaN or -0, and so may equal one with other bits */

    /* Set by onesweep/plan_passes.comp. */
    uint32_t pass_count;
    Arrays result; /* where the last pass leaves the keys */
    Arrays target; /* and where they belong */
    Pass passes[2][MAX_PASSES];

    /* How many tiles each pass has taken. In the Pass, atomics on this would slow reads of it. */
    uint32_t tickets[2][MAX_PASSES];

    /* Each digit value's count; after planning, its first position. Packed digits come last. */
    uint32_t bins[MAX_BINS];
};

/* Maps the ordinals from low to high linearly onto all 32-bit numbers. */
STRUCT(Map)
{
    uint64_t low;
    uint64_t high;
    uint32_t shift;
    uint32_t scale;
};

/* Positions from begin to end - 1. */
STRUCT(Span)
{
    uint32_t begin;
    uint32_t end;
};

/* See hybrid/windows.glsl. */
STRUCT(Window)
{
    Span bucket; /* that holds the window's first position */

    /* Its keys from oversize buckets are gathered at the sum of these two. */
    uint32_t gathered_at;
    uint32_t group_gathered; /* kept by the first of a workgroup's windows */
};

#define WINDOW_BYTES 16U

/* Keys that one workgroup sorts: whole buckets, or one piece of a larger bucket. */
STRUCT(Chunk)
{
    Span keys;
    Span bucket; /* the same as `keys`, unless it is a piece */
};

#define CHUNK_BYTES 16U

/* Lists of Chunks; see hybrid/chunk_lists.glsl. */
#define MAIN_CHUNKS 0
#define TRIAL_CHUNKS 1
#define CROWDED_CHUNKS 2
#define HALF_CHUNKS 3
#define PIECE_CHUNKS 4
#define CHUNK_LISTS 5

/* Ways in which a key can follow its neighbour. */
#define STEP_UP 1U
#define STEP_DOWN 2U
#define STEP_TIE 4U
#define STEP_OFTEN_DOWN 8U /* so the keys are not a few ordered runs */

/* Input of up to this many ordered runs may be merged, in a pass for each bit. */
#define MAX_MERGE_PASSES 4U
#define MAX_RUNS (1U << MAX_MERGE_PASSES)

/* A merge's workgroup writes this many tiles, each of this many keys to a thread. */
#define MERGE_TILES 16U
#define MERGE_KEYS_PER_THREAD 7U

/* The workgroups of a pass that merges runs, each pair of which may end in a short block. */
#define MERGE_RUNS_GROUPS(blocks) ((blocks) + MAX_RUNS / 2)

STRUCT(State)
{
    Sweep sweeps[2]; /* plain, on the keys' own digits; coarse, on the mapped keys */

    Arrays bucketed; /* where the keys are once they are in buckets */
    uint32_t steps;  /* the STEP_ flags of the neighbours that were compared */
    uint32_t splits; /* whether the sample sort makes the buckets, and not the linear map */

    uint32_t max_runs;             /* that are quicker to merge than to sort */
    uint32_t descents;             /* steps down, of which fewer than max_runs are listed */
    uint32_t run_starts[MAX_RUNS]; /* where those lead; in order once plan_finish.comp has run */
    Grid merge_grids[MAX_MERGE_PASSES];

    SampledBits sampled;
    Map map;
    uint32_t extra_digits; /* 1 if a digit is counted that the sample says needs no pass */
    uint32_t bucket_shift;
    uint32_t gathered_count; /* of keys in oversize buckets */
    uint32_t gathering;      /* whether they are sorted apart from the rest */

    uint32_t child_strips;    /* how many the sample sort's second level has */
    uint32_t has_huge_bucket; /* of more than MAX_PIECES chunks, whose keys may differ */
    Grid partition_grids[SPLIT_LEVELS];

    uint32_t has_trial; /* whether some chunks are finished first, to see if bins suit the keys */
    uint32_t passed_chunks; /* of the main list, that go straight to finish_crowded.comp */
    uint32_t chunk_counts[CHUNK_LISTS];
    Grid chunk_grids[CHUNK_LISTS];
};

/* A bucket that the sample sort cuts up; see sample_sort/levels.glsl. */
STRUCT(Parent)
{
    uint64_t splitters[MAX_CHILDREN]; /* the least ordinal of each child */
    uint32_t starts[MAX_CHILDREN];    /* the first position of each child */
    Span keys;
    Span strips;
};

#define PARENT_BYTES (12U * MAX_CHILDREN + 16U)

/* Some consecutive tiles of one Parent. In memory, a record for each of those follows it. */
STRUCT(SplitStrip)
{
    uint32_t counts[MAX_CHILDREN]; /* of each child's keys in it; later, in the strips before it */
    Span keys;
    uint32_t parent;
};

#define SPLIT_STRIP_BYTES (4U * MAX_CHILDREN + 128U)
#define SPLIT_STRIPS_OFFSET 819200U /* past the Parents */

/* A tile's record holds each child's count in the strip's earlier tiles, and a byte for each key.
 */
#define SPLIT_TILE_BYTES(threads, rows) (4U * (MAX_CHILDREN + (threads) * (((rows) + 3U) / 4U)))

#define PLAIN_SWEEP 0
#define COARSE_SWEEP 1

/* See common/strips.glsl. */
STRUCT(Strip)
{
    Span keys;
    Span peers;      /* the strips that are sorted together with it, itself included */
    uint32_t origin; /* the position of their first key */
};

#define STRIP_BYTES 20U

/* The segments of one class of sizes. */
STRUCT(SegmentList)
{
    uint64_t spans;
    uint32_t max_keys; /* in one of them; 0 for a class that is not in use */
    uint32_t room;
};

#define MEDIUM_CLASSES 4
#define LONG_CLASS MEDIUM_CLASSES
#define HUGE_CLASS (LONG_CLASS + 1)
#define SEGMENT_CLASSES (HUGE_CLASS + 1)
#define NO_OFFSET 0xffffffffU

/* What segments/classify.comp finds in a job's segment offsets. */
STRUCT(SegmentClasses)
{
    uint64_t offsets;
    uint32_t offset_count;
    uint32_t first_bad; /* the index of an offset, or NO_OFFSET */
    SegmentList lists[SEGMENT_CLASSES];
    uint32_t counts[SEGMENT_CLASSES];
    uint32_t long_keys; /* in all long segments */
    uint32_t has_tiny;
    Span covered;
    uint32_t longest;      /* of the segments that are not tiny */
    uint32_t output_count; /* of a top-k; set by segments/place_tops.comp */
    uint32_t is_filtered;  /* set by segments/choose_filter.comp */

    /* Set by segments/plan_segments.comp. */
    uint32_t has_sorted_short; /* the tiny and medium segments */
    uint32_t has_sorted_long;
    uint32_t is_complete;
    Grid tiny_grid;
    Grid listed_grids[HUGE_CLASS]; /* a workgroup for each segment of a class */

    /* Set by segments/cut_strips.comp. */
    uint32_t strip_count;
    Grid strip_grid;
};

/* One round of a selection; see top_k/radix_select.glsl. */
STRUCT(Selection)
{
    uint64_t low;
    uint64_t high;
    uint32_t shift;

    /* Set by top_k/count_rows.comp: the bits that any ordinal in the range has set, or clear. */
    uint32_t ones[2]; /* low word first */
    uint32_t zeros[2];
    uint32_t totals[SELECT_ROWS];
};

/* A number of records, and two sums of their hashes. No reordering changes any of the three. */
STRUCT(Checksum)
{
    uint32_t count;
    uint32_t low_sum;
    uint32_t high_sum;
};

/* The records that checks/verify.comp saw in one array. */
STRUCT(Contents)
{
    Checksum records;
    Checksum ties; /* in a top-k, those that tie with its last record are summed apart */
};

/* The few words that the host and the kernels of one job exchange. They start as zeros. */
STRUCT(Report)
{
    uint32_t indirect_count; /* a copy of the client's, or a count that a kernel worked out */
    uint32_t trace;          /* a bit for each TRACE_ path that a kernel took */
    uint32_t misordered;  /* whether checks/verify.comp found two neighbours in the wrong order */
    Contents contents[2]; /* of the input, and of the result */
};

/* Choices that kernels make by themselves, and report under --tune trace=1. */
#define TRACE_ATOMIC_RANKING 0
#define TRACE_BALLOT_RANKING 1
#define TRACE_LATE_TILE 2
#define TRACE_RANKING_AGAIN 3
#define TRACE_BLOCK_RADIX_SORT 4
#define TRACE_OVERSIZE_BUCKETS 5
#define TRACE_PLAIN_PASSES 6 /* plus the number of hybrid's coarse passes, up to 3 */
#define TRACE_SPLITTERS 10
#define TRACE_EQUAL_BUCKET 11
#define TRACE_PIECES 12
#define TRACE_HUGE_BUCKET 13
#define TRACE_IN_ORDER 14
#define TRACE_REVERSED 15
#define TRACE_REVERSED_WITH_TIES 16
#define TRACE_RUNS 17
#define TRACE_MERGE_SORT 18
#define TRACE_MERGE_SORT_AGAIN 19
#define TRACE_NO_BINS 20
#define TRACE_HALVES 21
#define TRACE_PACKED 22
#define TRACE_PACKING_REFUTED 23
#define TRACE_COUNT 24

#define PUSH_INDIRECT 1U  /* the Report's indirect_count may lower the count */
#define PUSH_UNTRUSTED 2U /* buffers.from is a client's memory, which may change at any time */
#define PUSH_ROW 4U       /* not a flag: the unit of the number above the flags */

/* Push constants, the same for every kernel. They fill the 128 bytes that Vulkan promises. */
STRUCT(Push)
{
    Buffers buffers;
    uint64_t state_address; /* a State, SegmentClasses or a Selection; 0 for none */
    uint64_t table;         /* of counts: see onesweep/lookback.glsl and common/strips.glsl */
    uint64_t list;          /* of Windows, Strips or Spans; 0 for none */

    uint64_t flip; /* XORed into a key, so that it compares as an unsigned number */
    uint64_t mask; /* the bits that the sort order depends on */

    uint32_t count;
    uint32_t first_index; /* that an argsort gives the first key */
    uint32_t packed;      /* PUSH_ flags, plus this part's first row times PUSH_ROW */
    uint32_t all_ones;    /* a constant that the compiler cannot see */

    /* For this dispatch alone. */
    uint32_t step; /* each kernel says what this, begin and end mean to it */
    uint32_t begin;
    uint32_t end;
    uint32_t strips; /* the workgroups that share the keys, for a kernel that loops over them */

    uint64_t report_address;
};

/* Where hybrid/copy_oversize.comp copies the oversize buckets. */
#define GATHER_ONWARD                                                                          \
    0                 /* from where the coarse passes left them, to their places in the output \
                       */
#define GATHER_OUT 1  /* from there, together into the spare arrays */
#define GATHER_BACK 2 /* and back, once they are sorted */

/* What hybrid/sample.comp may count on. */
#define SAMPLE_TRIAL 1U   /* a trial of the bins */
#define SAMPLE_PACKING 2U /* the kernels for packed keys */

/* Whether hybrid/sample.comp leaves the buckets to the sample sort. */
#define SPLIT_NEVER 0
#define SPLIT_IF_QUICKER 1
#define SPLIT_ALWAYS 2

/* What a dispatch of sample_sort/choose_splitters.comp sorts. */
#define DRAW_WHOLE 0U    /* a parent's only sample */
#define DRAW_PART 1U     /* one of several */
#define DRAW_TOGETHER 2U /* what was kept of those */
#define DRAW_STAGES 4U

/* What follows segments/plan_segments.comp. */
#define PLAN_TOPS 1U     /* a top-k */
#define PLAN_FILTERED 2U /* one that counts on its filter */
#define PLAN_LONG 4U     /* the passes for long segments */

/* What segments/deliver.comp does. */
#define DELIVER_KEYS 1U
#define DELIVER_TOPS 2U
#define DELIVER_IN_SEGMENT 4U

#define VERIFY_RESULT 1U  /* and not the input */
#define VERIFY_INDICES 2U /* the payload is each key's position */

/* Ways in which checks/corrupt.comp spoils a result. */
#define CORRUPT_SWAP 1
#define CORRUPT_KEY 2
#define CORRUPT_VALUE 3

#define BITONIC_FIRST 1U
#define BITONIC_LAST 2U

#ifndef VULKAN
_Static_assert(sizeof(Window) == WINDOW_BYTES, "GLSL has no sizeof");
_Static_assert(sizeof(Chunk) == CHUNK_BYTES, "GLSL has no sizeof");
_Static_assert(sizeof(Parent) == PARENT_BYTES, "GLSL has no sizeof");
_Static_assert((1 + MAX_CHILDREN) * sizeof(Parent) <= SPLIT_STRIPS_OFFSET, "Parents come first");
_Static_assert(sizeof(SplitStrip) <= SPLIT_STRIP_BYTES, "GLSL has no sizeof");
_Static_assert(sizeof(Strip) == STRIP_BYTES, "GLSL has no sizeof");
_Static_assert(sizeof(Push) <= 128, "Vulkan promises no more push constants than this");
#endif

#endif
