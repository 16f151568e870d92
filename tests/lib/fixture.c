#include "tests/lib/fixture.h"

#include <signal.h>
#include <sys/wait.h>

#include "tests/support/verify.h"

struct process *server;
sortd_client *client;

void server_replace(void)
{
    process_free(server);
    server = harness_start(STRINGS("--backend", "cpu"), NULL);
}

static void set_up(void)
{
    server_replace();
    client = client_connect(server);
}

static void tear_down(void)
{
    sortd_client_free(client);
    if (server->pid)
        harness_stop(server);
    else
        process_free(server);
    server = NULL;
}

TCase *fixture_case(Suite *suite, const char *name)
{
    TCase *tcase = harness_case(suite, name);

    tcase_add_checked_fixture(tcase, set_up, tear_down);
    return tcase;
}

void server_pause(void)
{
    ck_assert_int_eq(kill(server->pid, SIGSTOP), 0);
    ck_assert_int_eq(waitpid(server->pid, NULL, WUNTRACED), server->pid);
}

void server_resume(void)
{
    ck_assert_int_eq(kill(server->pid, SIGCONT), 0);
}

void server_kill(void)
{
    ck_assert_int_eq(kill(server->pid, SIGKILL), 0);
    process_wait(server);
}

uint64_t *keys_new(uint64_t count, uint64_t seed)
{
    uint64_t *keys = calloc(count + 1, sizeof *keys);

    keys_generate(keys, SORTD_U64, count, KEYS_UNIFORM, seed);
    return keys;
}

void assert_sorted(const void *keys, uint64_t count, uint64_t seed)
{
    uint64_t *input = keys_new(count, seed);
    struct records records = {.order.type = SORTD_U64, .count = count, .keys = input};
    uint64_t fingerprint = verify_fingerprint(&records);

    records.keys = keys;
    ck_assert_pstr_eq(verify_sorted(&records, fingerprint), NULL);
    free(input);
}

void assert_sorts(sortd_client *sorter, uint64_t count)
{
    uint64_t *keys = keys_new(count, count);

    assert_ok(sorter, sortd_sort(sorter, SORTD_U64, keys, count));
    assert_sorted(keys, count, count);
    free(keys);
}

sortd_request *submit_sort(sortd_buffer *buffer, uint64_t seed)
{
    sortd_job job = {sizeof job, SORTD_U64, sortd_buffer_size(buffer) / 8, .keys.buffer = buffer};
    sortd_request *request;

    keys_generate(sortd_buffer_data(buffer), SORTD_U64, job.count, KEYS_UNIFORM, seed);
    assert_ok(client, sortd_submit(client, &job, &request));
    return request;
}
