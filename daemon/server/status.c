#include "daemon/server/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "config.h"
#include "daemon/server/wire.h"
#include "daemon/util.h"

/* A cursor is one of these, plus a device's index, a user's place or a client's number. */
#define CURSOR_DEVICES (UINT64_C(1) << 61)
#define CURSOR_USERS (UINT64_C(1) << 62)
#define CURSOR_CLIENTS (UINT64_C(1) << 63)

/* So many fit in a packet with their names and numbers at their longest. */
enum {
    PAGE_SUBJECTS = 6,
    PAGE_DEVICES = 4,
    PAGE_METRICS = 72,
    SUBJECT_BYTES = 32,
    UUID_TEXT_BYTES = 2 * UUID_BYTES + 5,
};

struct status_page {
    Sortd__Wire__Metric metrics[PAGE_METRICS];
    size_t metric_count;
    char subjects[PAGE_SUBJECTS][SUBJECT_BYTES];
    char uuids[PAGE_DEVICES][UUID_TEXT_BYTES];
    size_t subject_count;
};

/* The initialiser of each kind of metric. */
#define METRIC(label, kind, ...)                                                        \
    {                                                                                   \
        WIRE_BASE(metric), .name = (char *)(label),                                     \
                           .value_case = SORTD__WIRE__METRIC__VALUE_##kind, __VA_ARGS__ \
    }
#define TEXT(label, value) METRIC(label, TEXT, .text = (char *)(value))
#define COUNTER(label, value) METRIC(label, COUNTER, .counter = (value))
#define GAUGE(label, value) METRIC(label, GAUGE, .gauge = (value))
#define FLAG(label, value) METRIC(label, FLAG, .flag = (value))

static void page_add(struct status_page *page, const char *subject,
                     const Sortd__Wire__Metric *metrics, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        page->metrics[page->metric_count] = metrics[i];
        page->metrics[page->metric_count++].subject = (char *)subject;
    }
}

static const char *page_subject(struct status_page *page, const char *kind, uint64_t number)
{
    char *subject = page->subjects[page->subject_count++];

    snprintf(subject, SUBJECT_BYTES, "%s/%" PRIu64, kind, number);
    return subject;
}

static void describe_latencies(struct status_page *page, struct scheduler *scheduler)
{
    struct latencies latencies;

    scheduler_latencies(scheduler, &latencies);

    struct percentiles total = latency_ring_percentiles(&latencies.until_ended);
    struct percentiles queued = latency_ring_percentiles(&latencies.until_begun);
    const Sortd__Wire__Metric metrics[] = {
        GAUGE("latency_p50_ns", total.p50_ns), GAUGE("latency_p90_ns", total.p90_ns),
        GAUGE("latency_p99_ns", total.p99_ns), GAUGE("latency_max_ns", total.max_ns),
        GAUGE("wait_p50_ns", queued.p50_ns),   GAUGE("wait_p90_ns", queued.p90_ns),
        GAUGE("wait_p99_ns", queued.p99_ns),   GAUGE("wait_max_ns", queued.max_ns),
    };

    page_add(page, "", metrics, ARRAY_LENGTH(metrics));
}

/* Adds up a figure that is kept for each back end, over those of one kind. */
static uint64_t sum_over(const struct server_state *state, enum backend_kind kind,
                         const uint64_t *figures)
{
    uint64_t sum = 0;

    for (unsigned i = 0; i < state->backends.count; i++)
        sum += state->backends.list[i]->kind == kind ? figures[i] : 0;
    return sum;
}

static void describe_daemon(struct status_page *page, const struct server_state *state)
{
    const uint64_t *capacity = state->quotas.capacity.of;
    struct backend *backend = state->backends.list[0];
    struct backend_usage usage = backend->ops->usage(backend);
    struct scheduler_stats stats = scheduler_stats(state->scheduler);
    uint64_t gpu_sorts = sum_over(state, BACKEND_GPU, stats.sorts);
    uint64_t cpu_sorts = sum_over(state, BACKEND_CPU, stats.sorts);
    uint64_t allocations = 0;
    uint64_t running = 0;

    for (unsigned i = 0; i < state->backends.count; i++) {
        struct backend *each = state->backends.list[i];

        allocations += each->ops->usage(each).allocations;
        running += stats.running[i];
    }

    const Sortd__Wire__Metric metrics[] = {
        TEXT("version", PACKAGE_VERSION),
        GAUGE("pid", (uint64_t)getpid()),
        GAUGE("uptime_seconds", (now_ns() - state->started_ns) / SECOND_NS),
        TEXT("socket", state->socket_path),
        TEXT("backend", backend->kind == BACKEND_GPU ? "gpu" : "cpu"),
        TEXT("device", backend->device_name),
        GAUGE("lanes", backend->lane_count),
        FLAG("verify", backend->verifies),
        COUNTER("verify_failures", stats.verify_failures),
        GAUGE("clients", state->client_count),
        GAUGE("buffers", state->handle_totals.counts[HANDLE_BUFFER]),
        GAUGE("shared_buffer_bytes", state->handle_totals.shared_bytes),
        GAUGE("device_buffer_bytes", state->handle_totals.device_bytes),
        GAUGE("reservations", state->handle_totals.counts[HANDLE_RESERVATION]),
        GAUGE("reserved_bytes", state->handle_totals.reserved_bytes),
        GAUGE("semaphores", state->handle_totals.counts[HANDLE_SEMAPHORE]),
        GAUGE("memory_bytes", usage.memory_bytes),
        GAUGE("memory_limit_bytes", usage.memory_limit_bytes),
        GAUGE("cpu_memory_limit_bytes", capacity[QUOTA_CPU_BYTES]),
        COUNTER("allocations", allocations),
        GAUGE("jobs_queued", stats.jobs_waiting),
        GAUGE("jobs_running", running),
        COUNTER("jobs_completed", gpu_sorts + cpu_sorts),
        COUNTER("jobs_on_gpu", gpu_sorts),
        COUNTER("jobs_on_cpu", cpu_sorts),
        COUNTER("jobs_batched", stats.jobs_batched),
        COUNTER("jobs_failed", stats.jobs_failed),
        COUNTER("jobs_cancelled", stats.jobs_cancelled),
        COUNTER("copies_completed", stats.copies),
        COUNTER("requests_refused", state->requests_refused),
        COUNTER("keys_sorted", stats.keys_sorted),
        GAUGE("plans", usage.plans),
        COUNTER("plan_hits", stats.plan_hits),
        COUNTER("plan_misses", stats.plan_misses),
        GAUGE("clients_limit", capacity[QUOTA_CONNECTIONS]),
        GAUGE("buffers_limit", capacity[QUOTA_BUFFERS]),
        GAUGE("shared_buffer_limit_bytes", capacity[QUOTA_SHARED_BYTES]),
        GAUGE("jobs_limit", capacity[QUOTA_JOBS]),
        GAUGE("exports_limit", capacity[QUOTA_EXPORTS]),
    };

    page_add(page, "", metrics, ARRAY_LENGTH(metrics));
    describe_latencies(page, state->scheduler);
}

/* In groups of 4, 2, 2, 2 and 6 bytes, as vulkaninfo and nvidia-smi write it. */
static void format_uuid(char *text, const uint8_t *uuid)
{
    for (unsigned i = 0; i < UUID_BYTES; i++)
        text += sprintf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
}

static void describe_device(struct status_page *page, struct server_state *state, unsigned index)
{
    struct backend *backend = state->backends.list[index];
    struct backend_usage usage = backend->ops->usage(backend);
    struct scheduler_stats stats = scheduler_stats(state->scheduler);
    struct loads loads = scheduler_loads(state->scheduler);
    struct quota_amounts held = quota_table_held(&state->quotas);
    char *uuid = page->uuids[page->subject_count];

    if (backend->sharing)
        format_uuid(uuid, backend->sharing->device_uuid);

    const Sortd__Wire__Metric metrics[] = {
        GAUGE("device_index", index),
        TEXT("device_name", backend->device_name),
        TEXT("device_uuid", uuid),
        TEXT("device_backend", backend->kind == BACKEND_GPU ? "gpu" : "cpu"),
        GAUGE("device_lanes", backend->lane_count),
        FLAG("device_verify", backend->verifies),
        GAUGE("device_memory_bytes", usage.memory_bytes),
        GAUGE("device_memory_limit_bytes", usage.memory_limit_bytes),
        GAUGE("device_held_bytes", held.of[QUOTA_DEVICE_BYTES + index]),
        GAUGE("device_load_bytes", loads.bytes[index]),
        GAUGE("device_jobs_running", stats.running[index]),
        COUNTER("device_jobs_completed", stats.sorts[index]),
        GAUGE("device_plans", usage.plans),
        COUNTER("device_allocations", usage.allocations),
    };

    _Static_assert(PAGE_DEVICES * ARRAY_LENGTH(metrics) <= PAGE_METRICS, "a page is too small");
    page_add(page, page_subject(page, "device", index), metrics, ARRAY_LENGTH(metrics));
}

static void describe_user(struct status_page *page, const struct server_state *state,
                          struct user *user)
{
    struct activity activity = scheduler_activity(state->scheduler, &user->sched, NULL);
    struct quota_amounts held = user_held(user);
    uint64_t device_bytes = 0;

    for (unsigned i = 0; i < MAX_DEVICES; i++)
        device_bytes += held.of[QUOTA_DEVICE_BYTES + i];

    const Sortd__Wire__Metric metrics[] = {
        GAUGE("user_uid", user->uid),
        GAUGE("user_clients", held.of[QUOTA_CONNECTIONS]),
        GAUGE("user_buffers", held.of[QUOTA_BUFFERS]),
        GAUGE("user_shared_bytes", held.of[QUOTA_SHARED_BYTES]),
        GAUGE("user_device_bytes", device_bytes),
        GAUGE("user_jobs_queued", activity.waiting),
        GAUGE("user_jobs_running", activity.running),
        COUNTER("user_jobs_completed", activity.sorts),
        COUNTER("user_gpu_ns", sum_over(state, BACKEND_GPU, activity.spent_ns)),
        COUNTER("user_cpu_ns", sum_over(state, BACKEND_CPU, activity.spent_ns)),
    };

    page_add(page, page_subject(page, "user", user->uid), metrics, ARRAY_LENGTH(metrics));
}

static void describe_client(struct status_page *page, const struct server_state *state,
                            struct session *session)
{
    struct activity activity =
        scheduler_activity(state->scheduler, &session->user->sched, &session->sched);
    const struct handle_counts *held = &session->handles.held;
    const Sortd__Wire__Metric metrics[] = {
        TEXT("client_name", session->name),
        GAUGE("client_pid", (uint64_t)session->client.pid),
        GAUGE("client_uid", session->client.uid),
        GAUGE("client_buffers", held->counts[HANDLE_BUFFER]),
        GAUGE("client_shared_bytes", held->shared_bytes),
        GAUGE("client_device_bytes", held->device_bytes),
        GAUGE("client_jobs_queued", activity.waiting),
        GAUGE("client_jobs_running", activity.running),
        COUNTER("client_jobs_completed", activity.sorts),
        COUNTER("client_gpu_ns", sum_over(state, BACKEND_GPU, activity.spent_ns)),
        COUNTER("client_cpu_ns", sum_over(state, BACKEND_CPU, activity.spent_ns)),
    };

    _Static_assert(PAGE_SUBJECTS * ARRAY_LENGTH(metrics) <= PAGE_METRICS, "a page is too small");
    page_add(page, page_subject(page, "client", session->number), metrics, ARRAY_LENGTH(metrics));
}

/* Each returns the next page's cursor. */

static uint64_t list_devices(struct status_page *page, struct server_state *state, uint64_t first)
{
    for (uint64_t index = first; index < backends_device_count(&state->backends); index++) {
        if (page->subject_count == PAGE_DEVICES)
            return CURSOR_DEVICES + index;
        describe_device(page, state, (unsigned)index);
    }
    return CURSOR_USERS;
}

static uint64_t list_users(struct status_page *page, const struct server_state *state,
                           uint64_t first)
{
    uint64_t place = 0;

    for (struct user *user = state->quotas.users; user; user = user->next, place++) {
        if (page->subject_count == PAGE_SUBJECTS)
            return CURSOR_USERS + place;
        if (place >= first)
            describe_user(page, state, user);
    }
    return CURSOR_CLIENTS;
}

static uint64_t list_clients(struct status_page *page, const struct server_state *state,
                             uint64_t first)
{
    struct session *session = TAILQ_FIRST(&state->sessions);

    for (; session; session = TAILQ_NEXT(session, link)) {
        if (page->subject_count == PAGE_SUBJECTS)
            return CURSOR_CLIENTS + session->number;
        if (session->number >= first)
            describe_client(page, state, session);
    }
    return 0;
}

bool status_send(const struct session *session, uint64_t request_id, uint64_t cursor,
                 struct error *error)
{
    struct status_page page = {0};
    Sortd__Wire__Metric *pointers[PAGE_METRICS];
    Sortd__Wire__Status status = SORTD__WIRE__STATUS__INIT;

    if (cursor >= CURSOR_CLIENTS) {
        status.next_cursor = list_clients(&page, session->state, cursor - CURSOR_CLIENTS);
    } else if (cursor >= CURSOR_USERS) {
        status.next_cursor = list_users(&page, session->state, cursor - CURSOR_USERS);
    } else if (cursor >= CURSOR_DEVICES) {
        status.next_cursor = list_devices(&page, session->state, cursor - CURSOR_DEVICES);
    } else if (cursor == 0) {
        describe_daemon(&page, session->state);
        status.next_cursor = CURSOR_DEVICES;
    } else {
        return error_set(error, ERROR_INVALID, "no page of the status has that cursor");
    }

    for (size_t i = 0; i < page.metric_count; i++)
        pointers[i] = &page.metrics[i];
    status.metrics = pointers;
    status.n_metrics = page.metric_count;
    outbox_send(session->outbox,
                &(Sortd__Wire__Reply){WIRE_REPLY(request_id, STATUS), .status = &status});
    return true;
}
