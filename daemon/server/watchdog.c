#include "daemon/server/watchdog.h"

#include "daemon/log.h"
#include "daemon/server/manager.h"
#include "daemon/util.h"

enum {
    TICKS_PER_TIMEOUT = 4
};

static void on_tick(uv_timer_t *timer)
{
    struct watchdog *watchdog = CONTAINER_OF(timer, struct watchdog, timer);
    uint64_t late_ms = scheduler_lateness_ns(watchdog->scheduler) / 1000000;

    if (late_ms <= uv_timer_get_repeat(timer))
        manager_notify_alive();
    else
        log_warning("a job seems stuck, so the watchdog goes unanswered");
}

void watchdog_init(struct watchdog *watchdog, uv_loop_t *loop, struct scheduler *scheduler)
{
    uint64_t tick_ms = divide_up(manager_watchdog_ms(), TICKS_PER_TIMEOUT);

    watchdog->scheduler = scheduler;
    uv_timer_init(loop, &watchdog->timer);
    if (tick_ms)
        uv_timer_start(&watchdog->timer, on_tick, tick_ms, tick_ms);
}

void watchdog_deinit(struct watchdog *watchdog)
{
    uv_close((uv_handle_t *)&watchdog->timer, NULL);
}
