/*
 * What an idle lane waits on. Waking a sleeping thread takes as long as a small sort, so a waiter
 * can spin first; ringing then costs no system call. One thread waits, and any thread rings.
 */
#pragma once

#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

struct bell {
    sem_t rings;
};

void bell_init(struct bell *bell);
void bell_deinit(struct bell *bell);
void bell_ring(struct bell *bell);

/* Each takes one ring. Spinning gives up, and returns false, once its time has passed. */
bool bell_spin(struct bell *bell, uint64_t timeout_ns);
void bell_wait(struct bell *bell);
