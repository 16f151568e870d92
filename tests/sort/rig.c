#include "tests/sort/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/util.h"
#include "tests/support/order.h"
#include "tests/support/parallel.h"

#define TIMEOUT_S 900

TCase *rig_case(Suite *suite, const char *name)
{
    TCase *tcase = harness_case(suite, name);

    tcase_set_timeout(tcase, TIMEOUT_S);
    return tcase;
}

TCase *rig_shader_case(Suite *suite, const char *name)
{
    TCase *tcase = rig_case(suite, name);

    tcase_set_tags(tcase, "shaders");
    return tcase;
}

TCase *rig_case_for(Suite *suite, const char *name, const char *const *environment)
{
    TCase *tcase = environment ? rig_shader_case(suite, name) : rig_case(suite, name);

    if (environment && strcmp(*environment, SUBGROUPS_OF_16) == 0)
        tcase_set_tags(tcase, "shaders subgroups-16");
    return tcase;
}

struct rig rig_join(struct process *daemon)
{
    struct rig rig = {daemon, .client = client_connect(daemon)};

    sortd_client_set_copy_threads(rig.client, parallel_cores());
    return rig;
}

void rig_leave(struct rig *rig)
{
    sortd_client_free(rig->client);
}

struct rig rig_start(const char *const *arguments, const char *const *environment)
{
    return rig_join(harness_start(arguments, environment));
}

void rig_stop(struct rig *rig)
{
    rig_leave(rig);
    harness_stop(rig->daemon);
}

static sortd_buffer *grow(sortd_client *client, sortd_buffer **buffer, sortd_buffer_kind kind,
                          uint32_t flags, uint64_t size_bytes)
{
    if (!*buffer || sortd_buffer_size(*buffer) < size_bytes) {
        sortd_buffer_free(*buffer);
        assert_ok(client, sortd_buffer_new(client, kind, round_up(size_bytes, MIB), flags, buffer));
    }
    return *buffer;
}

sortd_buffer *rig_buffer(struct rig *rig, sortd_buffer_kind kind, uint64_t size_bytes)
{
    sortd_buffer **buffer = kind == SORTD_BUFFER_SHARED ? &rig->shared : &rig->device;

    return grow(rig->client, buffer, kind, 0, size_bytes);
}

sortd_buffer *rig_exported_buffer(struct rig *rig, uint64_t size_bytes)
{
    return grow(rig->client, &rig->exported, SORTD_BUFFER_DEVICE, SORTD_BUFFER_EXPORTABLE,
                size_bytes);
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);

    ck_assert_msg(found, "no \"%s\" in \"%.200s\"", label, text);
    return strtoull(found + strlen(label), NULL, 10);
}

struct tuning rig_tuning(struct rig *rig, sortd_key_type type, bool with_values)
{
    char opening[64];

    snprintf(opening, sizeof opening, "tuning for %u-bit keys%s:", 8 * key_size(type),
             with_values ? " with values" : "");

    const char *line = strstr(process_log(rig->daemon), opening);

    ck_assert_msg(line, "the daemon logged no \"%s\"", opening);
    return (struct tuning){number_after(line, "tile "), number_after(line, "finish "),
                           number_after(line, "scan ")};
}

const sortd_algorithm *rig_algorithms(const struct rig *rig)
{
    static const sortd_algorithm on_cpu[] = {SORTD_ALGORITHM_CPU, SORTD_ALGORITHM_AUTO};
    static const sortd_algorithm on_gpu[] = {SORTD_ALGORITHM_ONESWEEP, SORTD_ALGORITHM_HYBRID,
                                             SORTD_ALGORITHM_REDUCE_SCAN, SORTD_ALGORITHM_BITONIC,
                                             SORTD_ALGORITHM_AUTO};

    if (rig->algorithms)
        return rig->algorithms;
    return sortd_client_backend(rig->client) == SORTD_BACKEND_GPU ? on_gpu : on_cpu;
}

bool rig_took(struct rig *rig, const char *path)
{
    char line[64];

    ck_assert_msg(!rig->has_swept, "check the path \"%s\" before any sweep", path);
    snprintf(line, sizeof line, "path: %s\n", path);
    return strstr(process_log(rig->daemon), line) != NULL;
}

void rig_assert_took(struct rig *rig, const char *const *paths)
{
    for (; paths && *paths; paths++)
        ck_assert_msg(rig_took(rig, *paths), "no job took the path \"%s\":\n%.2000s", *paths,
                      process_log(rig->daemon));
}

void rig_assert_subgroups(struct rig *rig, const char *const *environment)
{
    const char *log = process_log(rig->daemon);

    if (environment && strstr(*environment, "VECTOR_WIDTH=") && strstr(log, "llvmpipe"))
        ck_assert_uint_eq(number_after(log, "subgroups of "), number_after(*environment, "=") / 32);
}

bool rig_has_loaded(const struct rig *rig, const char *library)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/maps", rig->daemon->pid);

    char *maps = read_text(path);
    bool loaded = strstr(maps, library);

    free(maps);
    return loaded;
}
