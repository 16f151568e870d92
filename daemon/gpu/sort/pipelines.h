/*
 * The compute pipelines. Each record format has a set, with a pipeline for each kernel. A pipeline
 * is compiled by the first lane that needs it, and then kept. Any thread may call.
 */
#pragma once

#include "daemon/gpu/device.h"
#include "daemon/gpu/tuning.h"
#include "daemon/job.h"
#include "shaders/abi.h"

enum kernel {
    KERNEL_INIT,
    KERNEL_HISTOGRAM,
    KERNEL_PLAN_PASSES,
    KERNEL_PASS,
    KERNEL_PACKED_HISTOGRAM,
    KERNEL_PACKED_PASS,
    KERNEL_COPY_RESULT,
    KERNEL_SAMPLE,
    KERNEL_CHECK_ORDER,
    KERNEL_REVERSE,
    KERNEL_MERGE_RUNS,
    KERNEL_COARSE_HISTOGRAM,
    KERNEL_COARSE_PLAN_PASSES,
    KERNEL_COARSE_PASS,
    KERNEL_FIND_BUCKETS,
    KERNEL_LIST_CHUNKS,
    KERNEL_PLAN_FINISH,
    KERNEL_COPY_OVERSIZE,
    KERNEL_FINISH,
    KERNEL_FINISH_TRIAL,
    KERNEL_JUDGE_TRIAL,
    KERNEL_FINISH_CROWDED,
    KERNEL_MERGE_HALVES,
    KERNEL_MERGE_PIECES,
    KERNEL_CHOOSE_SPLITTERS,
    KERNEL_CLASSIFY_KEYS,
    KERNEL_SUM_STRIPS,
    KERNEL_SCAN_CHILDREN,
    KERNEL_PARTITION,
    KERNEL_COPY_EQUAL,
    KERNEL_BLOCK_RADIX_SORT,
    KERNEL_RANK_MERGE,
    KERNEL_MERGE,
    KERNEL_UPSWEEP,
    KERNEL_SCAN,
    KERNEL_DOWNSWEEP,
    KERNEL_COPY,
    KERNEL_BLOCK_STAGES,
    KERNEL_GLOBAL_STAGE,
    KERNEL_CLASSIFY,
    KERNEL_PLAN_SEGMENTS,
    KERNEL_CUT_STRIPS,
    KERNEL_PLACE_TOPS,
    KERNEL_CHOOSE_FILTER,
    KERNEL_FILTER_TOP,
    KERNEL_DELIVER,
    KERNEL_SORT_TINY,
    KERNEL_SORT_MEDIUM, /* the first of MEDIUM_CLASSES */
    KERNEL_COUNT_ROWS = KERNEL_SORT_MEDIUM + MEDIUM_CLASSES,
    KERNEL_COMPACT,
    KERNEL_CHOOSE_THRESHOLD,
    KERNEL_MARK_CANDIDATES,
    KERNEL_GATHER_CANDIDATES,
    KERNEL_SUBGROUP_PROBE,
    KERNEL_VERIFY,
    KERNEL_CORRUPT,
    KERNELS,
};

#define KERNEL_BIT(kernel) (UINT64_C(1) << (kernel))
_Static_assert(KERNELS <= 64, "a set of kernels is one word");

/* The threads and keys of a sort in shared memory. */
struct chunk_size {
    uint32_t workgroup;
    uint32_t capacity;
};

struct pipeline_set {
    struct record_format format;
    const struct tile_sizes *sizes;
    uint32_t helper_workgroup;                 /* of the kernels whose size is not tuned */
    struct chunk_size mediums[MEDIUM_CLASSES]; /* smallest first; zero if not in use */
    VkPipelineLayout layout;

    pthread_mutex_t lock; /* held while building, so that no other set has to wait */
    VkPipeline pipelines[KERNELS];
    _Atomic uint32_t tested_paths; /* a bit for each that has passed the self-test */
};

struct pipelines;

struct pipelines *pipelines_new(const struct device *device, const struct tuning *tuning,
                                struct error *error);
void pipelines_free(struct pipelines *pipelines);

/* The set for the job's record format. Its pipelines may not exist yet. */
struct pipeline_set *pipelines_for_job(struct pipelines *pipelines, const struct job *job);

/* Builds those of the wanted kernels, a bit each, that the set lacks. */
bool pipelines_build(struct pipelines *pipelines, struct pipeline_set *set, uint64_t wanted,
                     struct error *error);

const char *kernel_name(const struct tuning *tuning, enum kernel kernel);

/* Whether it writes the grids of indirect dispatches. */
bool kernel_writes_grids(enum kernel kernel);
