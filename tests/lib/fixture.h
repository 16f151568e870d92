/* Gives each test a daemon of its own, on the CPU, and a client that is connected to it. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "daemon/util.h"
#include "tests/support/client.h"
#include "tests/support/keys.h"

extern struct process *server;
extern sortd_client *client;

TCase *fixture_case(Suite *suite, const char *name);

/* Holds the daemon still, so that requests stay in flight, and lets it go on. */
void server_pause(void);
void server_resume(void);

void server_kill(void);

/* Starts another daemon in place of one that has ended. */
void server_replace(void);

/* Seeded u64 keys, to be freed. */
uint64_t *keys_new(uint64_t count, uint64_t seed);

/* Fails unless these are what keys_new() made, in ascending order. */
void assert_sorted(const void *keys, uint64_t count, uint64_t seed);

/* Sorts an ordinary array through the client, and checks it. */
void assert_sorts(sortd_client *sorter, uint64_t count);

/* Fills a shared buffer as keys_new() would, and submits its sort. */
sortd_request *submit_sort(sortd_buffer *buffer, uint64_t seed);

#define assert_says(text) \
    ck_assert_msg(strstr(sortd_message(client), text), "the message is: %s", sortd_message(client))

#define assert_fails(call, expected, text)     \
    do {                                       \
        assert_result(client, call, expected); \
        assert_says(text);                     \
    } while (0)
