/* The files by which `kernpath ctl` steers a recording: the request, and a process's answer. */
#include "fuzz.h"

#include "trace/control.h"

static void run(struct cursor input)
{
    fuzz_write_file("t/kernpath-run", "run\n", strlen("run\n"));
    fuzz_write_file("t/kernpath-control", input.position, cursor_left(&input));
    fuzz_write_file("t/p/answer", input.position, cursor_left(&input));
    control_answered("t/p");
    struct control_state state;
    if (control_read("t", "run", &state))
        FUZZ_REQUIRE(state.order <= CONTROL_STOP_FOR_GOOD);

    /* Whatever the file held, a job can still be stopped, and its processes can tell the request.
     */
    uint64_t request;
    fuzz_require_ok(control_request("t", CONTROL_STOP_FOR_GOOD, &request));
    FUZZ_REQUIRE(control_read("t", "run", &state) && state.order == CONTROL_STOP_FOR_GOOD);
    FUZZ_REQUIRE(state.request == request);
}

static void add_seeds(void)
{
    static const char *const seeds[] = {"3 start 2 1798000000123456789 run\n", "7\n",
                                        "4 final 1 0 run\n"};
    for (size_t i = 0; i < ARRAY_LENGTH(seeds); i++)
        fuzz_add_seed(seeds[i], strlen(seeds[i]));
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 1500,
                                        .largest_input = 128};
