/*
 * Judged from names, from the innermost frame outwards: the frames by which any thread sleeps are
 * passed over, and the first other one decides. A server's loop is on the stack while it handles a
 * request too, but then the handler's frames lie under it.
 */
#include "analysis/requests.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/stack.h"

static const char *const request_functions[] = {
    /* Sockets and event loops, in C and in Python. */
    "*(_|libc_)accept?(4)", "*(_)epoll_?(p)wait?(2)", "*(_|libc_)recv?(from|msg|_into)",
    "zmq_@(recv|msg_recv|poll)", "recv_@(multipart|pyobj|json|string)",
    /* socketserver, http.server and asyncio. */
    "serve_forever", "handle_request", "handle_one_request", "_run_once",
    /* The engine of vLLM. */
    "_process_input_queue", NULL};

static const char *const sleeping_functions[] = {
    "*(_)?(p)@(select|poll)", "wait", "get", "read?(into|line)", "acquire", NULL,
};

/* These read from sockets and pipes for the program's own ends. */
static const char *const loader_files[] = {
    "*/utils/data/*", "*/multiprocessing/*", "*/http/client.py", "*/urllib*", "*/fsspec/*", NULL,
};

static bool matches(const char *const *patterns, const char *text)
{
    for (; text && *patterns; patterns++)
        if (fnmatch(*patterns, text, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

bool path_awaits_request(const struct definitions *definitions, uint32_t path)
{
    bool awaits = false, is_decided = false;
    for (; path; path = path_parent(definitions, path)) {
        const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
        if (!node || !node->frame)
            continue;
        struct stack_frame frame = path_frame(definitions, path);
        if (matches(loader_files, frame.file))
            return false;
        if (is_decided)
            continue;
        /* A method comes with its class. */
        const char *dot = frame.function ? strrchr(frame.function, '.') : NULL;
        const char *name = dot && frame.kind == FRAME_PYTHON ? dot + 1 : frame.function;
        awaits = matches(request_functions, name);
        is_decided = awaits || (frame.kind == FRAME_PYTHON && !matches(sleeping_functions, name));
    }
    return awaits;
}
