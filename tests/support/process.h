/*
 * A real sortd, the one that $SORTD names, on a socket in a private folder. It dies with the thread
 * that started it. A failure of the machine itself, such as of fork(), ends the program.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A list that ends in NULL. */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process {
    pid_t pid;  /* 0 once it has been waited for */
    int status; /* then its exit status, or 128 plus the signal that killed it */
    char folder[32];
    char socket_path[48];
    char log_path[48]; /* its standard output and error */
    char *log;
};

/* Runs `$SORTD --socket PATH ARGUMENT...`, with NAME=VALUE pairs added. Either list may be NULL. */
struct process *process_new(const char *const *arguments, const char *const *environment);

/* Kills it if need be, and removes its folder. Accepts NULL. */
void process_free(struct process *process);

/* Waits until the socket takes connections. False if the daemon exits instead. */
bool process_wait_ready(struct process *process);

/* Waits for it to exit, and returns the status. */
int process_wait(struct process *process);

/* All that it has written so far. Valid until the next call on this process. */
const char *process_log(struct process *process);

/* Whether the log is free of sanitizers' and the validation layer's messages. */
bool process_log_is_clean(struct process *process);

/* Sends SIGTERM and waits. Unless the status is 0 and the log clean, prints it and is false. */
bool process_stop(struct process *process);

/* A whole text file, to be freed. */
char *read_text(const char *path);
