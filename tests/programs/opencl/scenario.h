/* For programs that do one of several things, chosen by their argument. */
#pragma once

#include <stdio.h>
#include <string.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function)                                                                         \
    {                                                                                              \
#function, function                                                                        \
    }

/* `scenarios` ends in a zeroed entry. Returns the exit status. */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
    for (; argc == 2 && scenarios->name; scenarios++) {
        if (strcmp(scenarios->name, argv[1]) == 0) {
            scenarios->run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
    return 2;
}
