#include "daemon/server/status.h"

#include <unistd.h>

#include "config.h"
#include "daemon/util.h"

static Sortd__Wire__Metric metric(const char *name, Sortd__Wire__Metric__ValueCase kind)
{
    Sortd__Wire__Metric wire = SORTD__WIRE__METRIC__INIT;

    wire.name = (char *)name;
    wire.value_case = kind;
    return wire;
}

static Sortd__Wire__Metric text(const char *name, const char *value)
{
    Sortd__Wire__Metric wire = metric(name, SORTD__WIRE__METRIC__VALUE_TEXT);

    wire.text = (char *)value;
    return wire;
}

static Sortd__Wire__Metric counter(const char *name, uint64_t value)
{
    Sortd__Wire__Metric wire = metric(name, SORTD__WIRE__METRIC__VALUE_COUNTER);

    wire.counter = value;
    return wire;
}

static Sortd__Wire__Metric gauge(const char *name, uint64_t value)
{
    Sortd__Wire__Metric wire = metric(name, SORTD__WIRE__METRIC__VALUE_GAUGE);

    wire.gauge = value;
    return wire;
}

void status_send(const struct service *service, struct outbox *outbox, uint64_t request_id)
{
    struct backend *backend = backends_primary(&service->backends);
    struct backend_usage usage = backend->ops->usage(backend);
    struct scheduler_stats stats = scheduler_stats(service->scheduler);
    Sortd__Wire__Metric metrics[] = {
        text("version", PACKAGE_VERSION),
        gauge("pid", (uint64_t)getpid()),
        gauge("uptime_seconds", (now_ns() - service->started_ns) / 1000000000),
        text("socket", service->socket_path),
        text("backend", backend->kind == BACKEND_GPU ? "gpu" : "cpu"),
        text("device", backend->device_name),
        gauge("lanes", backend->lane_count),
        gauge("clients", service->client_count),
        gauge("buffers", service->holdings.buffer_count),
        gauge("shared_buffer_bytes", service->holdings.shared_bytes),
        gauge("device_buffer_bytes", service->holdings.device_bytes),
        gauge("memory_bytes", usage.memory_bytes),
        gauge("memory_limit_bytes", usage.memory_limit_bytes),
        gauge("jobs_queued", stats.jobs_waiting),
        gauge("jobs_running", stats.running[BACKEND_GPU] + stats.running[BACKEND_CPU]),
        counter("jobs_completed", stats.sorts[BACKEND_GPU] + stats.sorts[BACKEND_CPU]),
        counter("jobs_on_gpu", stats.sorts[BACKEND_GPU]),
        counter("jobs_on_cpu", stats.sorts[BACKEND_CPU]),
        counter("jobs_batched", stats.jobs_batched),
        counter("jobs_failed", stats.jobs_failed),
        counter("jobs_cancelled", stats.jobs_cancelled),
        counter("copies_completed", stats.copies),
        counter("requests_refused", service->requests_refused),
        counter("keys_sorted", stats.keys_sorted),
        gauge("plans", usage.plans),
        counter("plan_hits", stats.plan_hits),
        counter("plan_misses", stats.plan_misses),
    };
    Sortd__Wire__Metric *pointers[ARRAY_LENGTH(metrics)];
    Sortd__Wire__Status status = SORTD__WIRE__STATUS__INIT;
    Sortd__Wire__Reply reply = SORTD__WIRE__REPLY__INIT;

    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++)
        pointers[i] = &metrics[i];
    status.metrics = pointers;
    status.n_metrics = ARRAY_LENGTH(pointers);
    reply.id = request_id;
    reply.kind_case = SORTD__WIRE__REPLY__KIND_STATUS;
    reply.status = &status;
    outbox_send(outbox, &reply);
}
