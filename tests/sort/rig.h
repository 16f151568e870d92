/*
 * A daemon and a client of it, for the length of one test. Starting the daemon and compiling its
 * shaders cost far more than a small sort, so a test runs many sorts on one rig.
 */
#pragma once

#include "tests/support/client.h"

#define ON_CPU "--backend", "cpu"
#define ON_GPU "--backend", "gpu", "--no-verify" /* so that the test itself sees a wrong result */
#define TUNE(setting) "--tune", setting

/*
 * Tiles of 128 keys and a finish of 256, so that a few thousand keys take every path. Tests share
 * this one tuning where they can, since each new one is compiled anew. It chooses its algorithms as
 * a known GPU does, has no self-test, and logs the paths that it takes.
 */
#define ON_TINY_GPU                                                                          \
    ON_GPU, TUNE("workgroup=32"), TUNE("keys_per_thread=4"), TUNE("finish_workgroup=64"),    \
        TUNE("finish_keys_per_thread=4"), TUNE("scan_keys_per_thread=2"), TUNE("chained=1"), \
        TUNE("self_test=0"), TUNE("trace=1")

/* These variables steer lavapipe; other drivers ignore them. */
#define SUBGROUPS_OF_4 "LP_NATIVE_VECTOR_WIDTH=128"
#define SUBGROUPS_OF_8 "LP_NATIVE_VECTOR_WIDTH=256"
#define SUBGROUPS_OF_16 "LP_NATIVE_VECTOR_WIDTH=512"
#define EIGHT_THREADS "LP_NUM_THREADS=8"

struct rig {
    struct process *daemon;
    sortd_client *client;
    sortd_buffer *shared; /* made when first needed, and reused */
    sortd_buffer *device;
    sortd_buffer *exported;
    const sortd_algorithm *algorithms; /* ALGORITHMS() that trials name; NULL for all */
    bool has_swept;                    /* trial_sweep() has been called */
};

struct tuning {
    uint64_t tile;   /* keys that a workgroup scatters in a global pass */
    uint64_t finish; /* the most keys that a workgroup sorts in shared memory */
    uint64_t scan;   /* reduce-scan's tile */
};

/* A case whose tests have time to compile shaders on a software device. */
TCase *rig_case(Suite *suite, const char *name);

/* The same, tagged "shaders": it differs from other cases only in what the driver does. */
TCase *rig_shader_case(Suite *suite, const char *name);

/* The case for a daemon with this environment. Lavapipe 26 cannot run one tagged "subgroups-16". */
TCase *rig_case_for(Suite *suite, const char *name, const char *const *environment);

struct rig rig_start(const char *const *arguments, const char *const *environment);
void rig_stop(struct rig *rig);

/* Another client of a daemon that runs already, and that goes on after rig_leave(). */
struct rig rig_join(struct process *daemon);
void rig_leave(struct rig *rig);

/* The rig's buffer of this kind, replaced by a larger one if need be. */
sortd_buffer *rig_buffer(struct rig *rig, sortd_buffer_kind kind, uint64_t size_bytes);
sortd_buffer *rig_exported_buffer(struct rig *rig, uint64_t size_bytes);

/* What the daemon said at start about its tuning for these keys. */
struct tuning rig_tuning(struct rig *rig, sortd_key_type type, bool with_values);

#define ALGORITHMS(...) ((const sortd_algorithm[]){__VA_ARGS__, SORTD_ALGORITHM_AUTO})

/* The algorithms to name on this rig, ending in SORTD_ALGORITHM_AUTO. */
const sortd_algorithm *rig_algorithms(const struct rig *rig);

#define FOR_EACH_ALGORITHM(algorithm, rig) \
    for (const sortd_algorithm *next_ = rig_algorithms(rig); ((algorithm) = *next_); next_++)

/*
 * Whether a job has taken this path, by its name in daemon/gpu. It needs --tune trace=1. Asking
 * after a sweep fails the test, since the answer could depend on which jobs were sampled.
 */
bool rig_took(struct rig *rig, const char *path);

/* Of STRINGS(), or NULL for none. */
void rig_assert_took(struct rig *rig, const char *const *paths);

/* On lavapipe, that the subgroups are as wide as the first of these variables asks, if it does. */
void rig_assert_subgroups(struct rig *rig, const char *const *environment);

/* Whether the daemon has mapped a file whose path holds this text. */
bool rig_has_loaded(const struct rig *rig, const char *library);
