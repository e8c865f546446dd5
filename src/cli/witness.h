/*
 * Tells a signal that was sent to the wrapper alone from one that the program got too.
 *
 * The two look the same to the wrapper, whether the second kind comes from the terminal, from a
 * kill of the process group, or from a batch system that goes through a cgroup. So an idle child
 * stands beside the program with all signals blocked: what is pending there went to everyone.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct witness {
    /* 0 when there is none; then only the terminal's signals are known to have gone to all. */
    pid_t pid;
    int socket;
};

/* The caller has blocked all signals. */
void witness_init(struct witness *witness);
void witness_deinit(struct witness *witness);

/* Whether it got the same signal from the same sender. Takes a moment to say no. */
bool witness_saw(struct witness *witness, const siginfo_t *signal);
