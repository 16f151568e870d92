/* Calls of libsortd that fail the test when they fail. */
#pragma once

#include "sortd.h"
#include "tests/support/harness.h"

/* Asserts what a call on this client returns, and shows the library's message if it does not. */
#define assert_result(client, call, expected)                                                    \
    do {                                                                                         \
        sortd_error result_ = (call);                                                            \
        ck_assert_msg(result_ == (expected), "%s gave %s: %s", #call, sortd_error_name(result_), \
                      result_ ? sortd_message(client) : "no error");                             \
    } while (0)

#define assert_ok(client, call) assert_result(client, call, SORTD_OK)

sortd_client *client_connect(const struct process *daemon);
sortd_buffer *client_buffer(sortd_client *client, sortd_buffer_kind kind, uint64_t size_bytes);

/* The first metric of this name: from a status, or its number as it is now. */
const sortd_metric *client_find_metric(const sortd_status *status, const char *name);
uint64_t client_metric(sortd_client *client, const char *name);
