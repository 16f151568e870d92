#include "daemon/gpu/sort/pipelines.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/log.h"
#include "daemon/util.h"
#include "shaders/spirv.h"

enum kernel_trait {
    COARSE = 1 << 0,         /* works on hybrid's sweep */
    USES_TILES = 1 << 1,     /* has a pass's workgroup */
    USES_CHUNKS = 1 << 2,    /* has the workgroup of the sort in shared memory */
    FEW_WORKGROUPS = 1 << 3, /* seldom has enough workgroups to fill the device */
    WRITES_GRIDS = 1 << 4,
    PORTABLE = 1 << 5,    /* uses no subgroup operation */
    USES_STRIPS = 1 << 6, /* has reduce-scan's tile and digits */
    MEDIUM = 1 << 7,      /* has the size of its class of segments */
};

static const struct kernel_source {
    const char *name;
    const struct module *modules; /* for 4- and 8-byte keys */
    unsigned traits;
} sources[KERNELS] = {
    [KERNEL_INIT] = {"init", init_modules, 0},
    [KERNEL_HISTOGRAM] = {"histogram", histogram_modules, 0},
    [KERNEL_PLAN_PASSES] = {"plan-passes", plan_passes_modules, WRITES_GRIDS},
    [KERNEL_PASS] = {"pass", pass_modules, USES_TILES},
    [KERNEL_PACKED_HISTOGRAM] = {"packed-histogram", packed_histogram_modules, 0},
    [KERNEL_PACKED_PASS] = {"packed-pass", packed_pass_modules, USES_TILES},
    [KERNEL_COPY_RESULT] = {"copy-result", copy_result_modules, 0},
    [KERNEL_SAMPLE] = {"sample", sample_modules, COARSE | USES_CHUNKS | FEW_WORKGROUPS},
    [KERNEL_CHECK_ORDER] = {"check-order", check_order_modules, 0},
    [KERNEL_REVERSE] = {"reverse", reverse_modules, 0},
    [KERNEL_MERGE_RUNS] = {"merge-runs", merge_runs_modules, 0},
    [KERNEL_COARSE_HISTOGRAM] = {"coarse-histogram", histogram_modules, COARSE},
    [KERNEL_COARSE_PLAN_PASSES] = {"coarse-plan-passes", plan_passes_modules,
                                   COARSE | WRITES_GRIDS},
    [KERNEL_COARSE_PASS] = {"coarse-pass", pass_modules, COARSE | USES_TILES},
    [KERNEL_FIND_BUCKETS] = {"find-buckets", find_buckets_modules, COARSE},
    [KERNEL_LIST_CHUNKS] = {"list-chunks", list_chunks_modules, COARSE | WRITES_GRIDS},
    [KERNEL_PLAN_FINISH] = {"plan-finish", plan_finish_modules, COARSE | WRITES_GRIDS},
    [KERNEL_COPY_OVERSIZE] = {"copy-oversize", copy_oversize_modules, COARSE},
    [KERNEL_FINISH] = {"finish", finish_modules, USES_CHUNKS | WRITES_GRIDS},
    [KERNEL_FINISH_TRIAL] = {"finish-trial", finish_modules, USES_CHUNKS | WRITES_GRIDS},
    [KERNEL_JUDGE_TRIAL] = {"judge-trial", judge_trial_modules, WRITES_GRIDS},
    [KERNEL_FINISH_CROWDED] = {"finish-crowded", finish_crowded_modules, USES_CHUNKS},
    [KERNEL_MERGE_HALVES] = {"merge-halves", merge_halves_modules, 0},
    [KERNEL_MERGE_PIECES] = {"merge-pieces", merge_pieces_modules, USES_CHUNKS | FEW_WORKGROUPS},
    [KERNEL_CHOOSE_SPLITTERS] = {"choose-splitters", choose_splitters_modules,
                                 USES_CHUNKS | FEW_WORKGROUPS},
    [KERNEL_CLASSIFY_KEYS] = {"classify-keys", classify_keys_modules, USES_TILES},
    [KERNEL_SUM_STRIPS] = {"sum-strips", sum_strips_modules, 0},
    [KERNEL_SCAN_CHILDREN] = {"scan-children", scan_children_modules, WRITES_GRIDS},
    [KERNEL_PARTITION] = {"partition", partition_modules, USES_TILES},
    [KERNEL_COPY_EQUAL] = {"copy-equal", copy_equal_modules, 0},
    [KERNEL_BLOCK_RADIX_SORT] = {"block-radix-sort", block_radix_sort_modules,
                                 USES_CHUNKS | FEW_WORKGROUPS},
    [KERNEL_RANK_MERGE] = {"rank-merge", rank_merge_modules, 0},
    [KERNEL_MERGE] = {"merge", merge_modules, 0},
    [KERNEL_UPSWEEP] = {"upsweep", upsweep_modules, PORTABLE | USES_STRIPS},
    [KERNEL_SCAN] = {"scan", scan_modules, PORTABLE | USES_STRIPS},
    [KERNEL_DOWNSWEEP] = {"downsweep", downsweep_modules, USES_TILES | USES_STRIPS},
    [KERNEL_COPY] = {"copy", copy_modules, PORTABLE | USES_STRIPS},
    [KERNEL_BLOCK_STAGES] = {"block-stages", block_stages_modules, PORTABLE},
    [KERNEL_GLOBAL_STAGE] = {"global-stage", global_stage_modules, PORTABLE},
    [KERNEL_CLASSIFY] = {"classify", classify_modules, PORTABLE},
    [KERNEL_PLAN_SEGMENTS] = {"plan-segments", plan_segments_modules, PORTABLE | WRITES_GRIDS},
    [KERNEL_CUT_STRIPS] = {"cut-strips", cut_strips_modules, PORTABLE | WRITES_GRIDS},
    [KERNEL_PLACE_TOPS] = {"place-tops", place_tops_modules, PORTABLE},
    [KERNEL_CHOOSE_FILTER] = {"choose-filter", choose_filter_modules, PORTABLE},
    [KERNEL_FILTER_TOP] = {"filter-top", filter_top_modules, PORTABLE},
    [KERNEL_DELIVER] = {"deliver", deliver_modules, PORTABLE},
    [KERNEL_SORT_TINY] = {"sort-tiny", sort_tiny_modules, PORTABLE},
    [KERNEL_SORT_MEDIUM] = {"sort-medium-0", sort_medium_modules, MEDIUM},
    [KERNEL_SORT_MEDIUM + 1] = {"sort-medium-1", sort_medium_modules, MEDIUM},
    [KERNEL_SORT_MEDIUM + 2] = {"sort-medium-2", sort_medium_modules, MEDIUM},
    [KERNEL_SORT_MEDIUM + 3] = {"sort-medium-3", sort_medium_modules, MEDIUM},
    [KERNEL_COUNT_ROWS] = {"count-rows", count_rows_modules, PORTABLE | USES_STRIPS},
    [KERNEL_COMPACT] = {"compact", compact_modules, PORTABLE | USES_STRIPS},
    [KERNEL_CHOOSE_THRESHOLD] = {"choose-threshold", choose_threshold_modules, PORTABLE},
    [KERNEL_MARK_CANDIDATES] = {"mark-candidates", mark_candidates_modules, PORTABLE},
    [KERNEL_GATHER_CANDIDATES] = {"gather-candidates", gather_candidates_modules, PORTABLE},
    [KERNEL_SUBGROUP_PROBE] = {"subgroup-probe", subgroup_probe_modules, 0},
    [KERNEL_VERIFY] = {"verify", verify_modules, PORTABLE},
    [KERNEL_CORRUPT] = {"corrupt", corrupt_modules, PORTABLE},
};

static const struct kernel_source portable_downsweep = {
    "downsweep-portable", downsweep_portable_modules, PORTABLE | USES_STRIPS};

/* Each class of medium segments has this fraction of a full chunk's capacity. */
static const uint32_t medium_fractions[MEDIUM_CLASSES] = {16, 4, 2, 1};

struct pipelines {
    const struct device *device;
    const struct tuning *tuning;
    VkPipelineLayout layout;
    struct pipeline_set sets[RECORD_FORMATS];
};

bool kernel_writes_grids(enum kernel kernel)
{
    return sources[kernel].traits & WRITES_GRIDS;
}

static const struct kernel_source *source_of(const struct tuning *tuning, enum kernel kernel)
{
    return kernel == KERNEL_DOWNSWEEP && !tuning->subgroups ? &portable_downsweep
                                                            : &sources[kernel];
}

const char *kernel_name(const struct tuning *tuning, enum kernel kernel)
{
    return source_of(tuning, kernel)->name;
}

/* A smaller class gets fewer threads, down to one subgroup, and then fewer keys to a thread. */
static struct chunk_size medium_size(const struct tile_sizes *sizes, uint32_t fraction,
                                     uint32_t lanes)
{
    uint32_t workgroup = max_u64(sizes->finish_workgroup / lanes / fraction, 1) * lanes;
    uint32_t keys_per_thread =
        min_u64(chunk_capacity(sizes) / fraction / workgroup, sizes->finish_keys_per_thread);

    if (workgroup * keys_per_thread <= TINY_SEGMENT)
        return (struct chunk_size){0};
    return (struct chunk_size){workgroup, workgroup * keys_per_thread};
}

static void pipeline_set_init(struct pipeline_set *set, unsigned index,
                              const struct pipelines *pipelines)
{
    const struct tuning *tuning = pipelines->tuning;
    uint32_t lanes = tuning->subgroup_size;
    uint32_t shared_bytes =
        pipelines->device->physical->properties.limits.maxComputeSharedMemorySize;
    uint32_t max_threads = shared_bytes < 32 * KIB ? 128 : 256; /* for common/merge.glsl's tile */

    *set = (struct pipeline_set){
        .format = format_at(index),
        .sizes = &tuning->sizes[index],
        .helper_workgroup =
            min_u64(tuning->max_threads, min_u64(max_threads, 16 * (uint64_t)lanes)),
        .layout = pipelines->layout,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    for (unsigned i = 0; i < MEDIUM_CLASSES; i++)
        set->mediums[i] = medium_size(set->sizes, medium_fractions[i], lanes);
}

struct pipelines *pipelines_new(const struct device *device, const struct tuning *tuning,
                                struct error *error)
{
    const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Push)};
    const VkPipelineLayoutCreateInfo info = {VK_TYPE(PIPELINE_LAYOUT_CREATE_INFO),
                                             .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &push};
    struct pipelines *pipelines = error_calloc(sizeof *pipelines, error);

    if (!pipelines ||
        !VK_TRY(error, vkCreatePipelineLayout, device->handle, &info, NULL, &pipelines->layout)) {
        free(pipelines);
        return NULL;
    }
    pipelines->device = device;
    pipelines->tuning = tuning;

    for (unsigned i = 0; i < RECORD_FORMATS; i++)
        pipeline_set_init(&pipelines->sets[i], i, pipelines);
    return pipelines;
}

void pipelines_free(struct pipelines *pipelines)
{
    if (!pipelines)
        return;
    vk_advance_epoch();
    for (int set = 0; set < RECORD_FORMATS; set++) {
        for (int kernel = 0; kernel < KERNELS; kernel++)
            vkDestroyPipeline(pipelines->device->handle, pipelines->sets[set].pipelines[kernel],
                              NULL);
    }
    vkDestroyPipelineLayout(pipelines->device->handle, pipelines->layout, NULL);
    free(pipelines);
}

struct pipeline_set *pipelines_for_job(struct pipelines *pipelines, const struct job *job)
{
    const struct key_traits *key = &key_traits[job->key_type];
    struct record_format format = {key->size_bytes, key->encoding == KEY_FLOAT,
                                   job->value_size_bytes};

    return &pipelines->sets[format_index(format)];
}

static uint32_t workgroup_of(const struct pipeline_set *set, unsigned traits,
                             const struct tuning *tuning)
{
    const struct tile_sizes *sizes = set->sizes;
    uint32_t doubled = 2 * sizes->finish_workgroup;

    if (traits & USES_TILES)
        return sizes->workgroup;
    if (!(traits & USES_CHUNKS))
        return set->helper_workgroup;

    /* Twice the threads halve a lone workgroup's time, if their counters need no more memory. */
    if (traits & FEW_WORKGROUPS && sizes->finish_keys_per_thread % 2 == 0 &&
        doubled <= tuning->max_threads &&
        doubled / tuning->subgroup_size << LOCAL_DIGIT_BITS <= chunk_capacity(sizes))
        return doubled;
    return sizes->finish_workgroup;
}

static void specialize(const struct pipelines *pipelines, const struct pipeline_set *set,
                       enum kernel kernel, uint32_t constants[SPEC_COUNT])
{
    const struct tuning *tuning = pipelines->tuning;
    unsigned traits = source_of(tuning, kernel)->traits;

    constants[SPEC_THREADS] = workgroup_of(set, traits, tuning);
    constants[SPEC_LANES] = tuning->subgroup_size;
    constants[SPEC_FLOAT_KEYS] = set->format.float_keys;
    constants[SPEC_VALUE_WORDS] = set->format.value_bytes / 4;
    constants[SPEC_DIGIT_BITS] = tuning->digit_bits;
    constants[SPEC_TILE] = pass_tile_keys(set->sizes);
    constants[SPEC_CAPACITY] = chunk_capacity(set->sizes);
    constants[SPEC_WINDOW] = window_keys(set->sizes);
    constants[SPEC_COARSE] = (traits & COARSE) != 0;
    constants[SPEC_POLLS] = tuning->polls;
    constants[SPEC_MAX_GROUPS] = tuning->max_groups;
    constants[SPEC_TRACE] = tuning->trace;
    constants[SPEC_IN_PARTS] = tuning->submission_keys != 0;
    constants[SPEC_TILE_THREADS] = set->sizes->workgroup;
    constants[SPEC_TRIAL] = kernel == KERNEL_FINISH_TRIAL;

    if (traits & PORTABLE) {
        constants[SPEC_THREADS] = tuning->portable_workgroup;
        constants[SPEC_LANES] = PORTABLE_LANES;
        constants[SPEC_CAPACITY] = FILTER_GROUPS_PER_THREAD * tuning->portable_workgroup;
    }
    if (traits & USES_STRIPS) {
        constants[SPEC_DIGIT_BITS] = tuning->scan_bits;
        constants[SPEC_TILE] = tuning_scan_tile(tuning, set->sizes);
    }
    if (traits & MEDIUM) {
        constants[SPEC_THREADS] = set->mediums[kernel - KERNEL_SORT_MEDIUM].workgroup;
        constants[SPEC_CAPACITY] = set->mediums[kernel - KERNEL_SORT_MEDIUM].capacity;
    }
}

static void log_statistics(VkDevice device, VkPipeline pipeline, const char *name)
{
    const VkPipelineExecutableInfoKHR info = {VK_TYPE(PIPELINE_EXECUTABLE_INFO_KHR),
                                              .pipeline = pipeline};
    VkPipelineExecutableStatisticKHR statistics[64];
    uint32_t count = ARRAY_LENGTH(statistics);

    for (uint32_t i = 0; i < count; i++)
        statistics[i] =
            (VkPipelineExecutableStatisticKHR){VK_TYPE(PIPELINE_EXECUTABLE_STATISTIC_KHR)};
    if (vkGetPipelineExecutableStatisticsKHR(device, &info, &count, statistics) < VK_SUCCESS)
        return;
    for (uint32_t i = 0; i < count; i++) {
        if (statistics[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
            log_info("kernel %s: %s %" PRIu64, name, statistics[i].name, statistics[i].value.u64);
    }
}

static void create_pipeline(const struct pipelines *pipelines, struct pipeline_set *set,
                            enum kernel kernel, VkShaderModule module, struct error *error)
{
    const struct physical_device *physical = pipelines->device->physical;
    bool statistics = pipelines->tuning->profile && physical->reports_statistics;
    bool uses_subgroups = !(source_of(pipelines->tuning, kernel)->traits & PORTABLE);
    uint32_t constants[SPEC_COUNT];
    VkSpecializationMapEntry entries[SPEC_COUNT];

    specialize(pipelines, set, kernel, constants);
    for (uint32_t i = 0; i < SPEC_COUNT; i++)
        entries[i] = (VkSpecializationMapEntry){i, i * sizeof *constants, sizeof *constants};

    const VkSpecializationInfo specialization = {SPEC_COUNT, entries, sizeof constants, constants};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo lanes = {
        VK_TYPE(PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO),
        .requiredSubgroupSize = pipelines->tuning->subgroup_size,
    };
    const VkComputePipelineCreateInfo info = {
        VK_TYPE(COMPUTE_PIPELINE_CREATE_INFO),
        .flags = statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .layout = pipelines->layout,
        .stage =
            {
                VK_TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                .pNext =
                    uses_subgroups && physical->min_subgroup_size != physical->max_subgroup_size
                        ? &lanes
                        : NULL,
                .flags =
                    uses_subgroups ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main",
                .pSpecializationInfo = &specialization,
            },
    };

    if (VK_TRY(error, vkCreateComputePipelines, pipelines->device->handle, VK_NULL_HANDLE, 1, &info,
               NULL, &set->pipelines[kernel]) &&
        statistics)
        log_statistics(pipelines->device->handle, set->pipelines[kernel],
                       kernel_name(pipelines->tuning, kernel));
}

struct pipeline_build {
    const struct pipelines *pipelines;
    struct pipeline_set *set;
    enum kernel kernel;
    bool threaded;
    pthread_t thread;
    struct error error;
};

static void *build_kernel(void *argument)
{
    struct pipeline_build *build = argument;
    const struct kernel_source *source = source_of(build->pipelines->tuning, build->kernel);
    const struct module *spirv = &source->modules[build->set->format.key_bytes / 8];
    const VkShaderModuleCreateInfo info = {VK_TYPE(SHADER_MODULE_CREATE_INFO),
                                           .codeSize = spirv->size_bytes, .pCode = spirv->words};
    VkDevice device = build->pipelines->device->handle;
    VkShaderModule module;

    if (VK_TRY(&build->error, vkCreateShaderModule, device, &info, NULL, &module)) {
        create_pipeline(build->pipelines, build->set, build->kernel, module, &build->error);
        vkDestroyShaderModule(device, module, NULL);
    }
    return NULL;
}

/* A driver may take seconds to compile a kernel that it has not cached, so each gets a thread. */
bool pipelines_build(struct pipelines *pipelines, struct pipeline_set *set, uint64_t wanted,
                     struct error *error)
{
    struct pipeline_build builds[KERNELS];
    size_t count = 0;
    bool built = true;

    pthread_mutex_lock(&set->lock);
    for (enum kernel kernel = 0; kernel < KERNELS; kernel++) {
        if (!(wanted & KERNEL_BIT(kernel)) || set->pipelines[kernel])
            continue;

        struct pipeline_build *build = &builds[count++];
        *build = (struct pipeline_build){pipelines, set, .kernel = kernel};
        build->threaded = pthread_create(&build->thread, NULL, build_kernel, build) == 0;
        if (!build->threaded)
            build_kernel(build);
    }
    for (struct pipeline_build *build = builds; build < builds + count; build++) {
        if (build->threaded)
            pthread_join(build->thread, NULL);
        if (build->error.code != ERROR_NONE) {
            *error = build->error;
            built = false;
        }
    }
    pthread_mutex_unlock(&set->lock);
    return built;
}
