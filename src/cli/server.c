/*
 * CivetWeb speaks HTTP, and hands every request to answer(). It is given no folder, and no part of
 * a request becomes a file's name. The token keeps out the machine's other users, and the check of
 * the Host header keeps out web sites whose name has been pointed at this machine.
 *
 * The library is opened at run time: distributions have no archive of it, and the collector, which
 * is this same program, must start without it.
 */
#include "cli/server.h"

#include <civetweb.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "base/prefix.h"
#include "cli/installation.h"
#include "export/html/document.h"

#define LIBRARY "libcivetweb.so.1"
#define DATA_PREFIX "data/"

enum {
    TOKEN_BYTES = 16,
    TOKEN_LENGTH = 2 * TOKEN_BYTES,
    /* A report of more keeps the cores busy by itself, and two would take much memory. */
    MOST_PROCESSES_FOR_TWO_REPORTS = 2,
    ERRAND_NICENESS = 10,
    MOST_REPORT_BYTES = 8 << 20,
    MOST_KEPT_BYTES = 16 << 20,
};

enum status {
    STATUS_OK = 200,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_WRONG_METHOD = 405,
    STATUS_FAILED = 500,
};

#define EACH_FUNCTION(FUNCTION)                                                                    \
    FUNCTION(mg_start)                                                                             \
    FUNCTION(mg_stop)                                                                              \
    FUNCTION(mg_get_server_ports)                                                                  \
    FUNCTION(mg_get_request_info)                                                                  \
    FUNCTION(mg_get_header)                                                                        \
    FUNCTION(mg_get_response_code_text)                                                            \
    FUNCTION(mg_write)

#define DECLARE(name) __typeof__(name) *(name);

static struct {
    EACH_FUNCTION(DECLARE)
} civet;

/* A report that has been made, for when the page is loaded again. */
struct kept {
    char *name;
    struct buffer bytes;
};

struct server {
    const struct resources *resources;
    struct mg_context *context;
    char token[TOKEN_LENGTH + 1];
    uint16_t port;
    char *address;
    atomic_uint open_requests;
    sem_t report_slots;
    pthread_mutex_t kept_lock;
    ARRAY(struct kept) kept;
    size_t kept_bytes;
};

struct error *server_check(void)
{
    AUTO_FREE char *bundled = installation_library_path(LIBRARY);
    void *library = bundled ? dlopen(bundled, RTLD_NOW) : NULL;
    if (!library && !(library = dlopen(LIBRARY, RTLD_NOW)))
        return error_create("serving needs CivetWeb (%s); install libcivetweb1, or write the page "
                            "with `kernpath export --format html`",
                            dlerror());
#define LOAD(name)                                                                                 \
    if (!(*(void **)&civet.name = dlsym(library, #name)))                                          \
        return error_create("%s; serving needs CivetWeb 1.15 or later", dlerror());
    EACH_FUNCTION(LOAD)
    return NULL;
}

static int respond(struct mg_connection *connection, enum status status, const char *type,
                   const struct buffer *body)
{
    AUTO_FREE char *head =
        xasprintf("HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                  "Cache-Control: no-store\r\nReferrer-Policy: no-referrer\r\n"
                  "X-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n"
                  "Cross-Origin-Resource-Policy: same-origin\r\nConnection: close\r\n\r\n",
                  status, civet.mg_get_response_code_text(connection, status), type, body->size);
    civet.mg_write(connection, head, strlen(head));
    civet.mg_write(connection, body->data, body->size);
    return status;
}

static int refuse(struct mg_connection *connection, enum status status, const char *why)
{
    AUTO_BUFFER struct buffer body = {0};
    buffer_printf(&body, "%s\n", why);
    return respond(connection, status, "text/plain; charset=utf-8", &body);
}

static bool find_kept(struct server *server, const char *name, struct buffer *bytes)
{
    pthread_mutex_lock(&server->kept_lock);
    for (size_t i = 0; i < server->kept.count && !bytes->size; i++) {
        const struct kept *kept = &server->kept.items[i];
        if (strcmp(kept->name, name) == 0)
            buffer_append(bytes, kept->bytes.data, kept->bytes.size);
    }
    pthread_mutex_unlock(&server->kept_lock);
    return bytes->size > 0;
}

static void keep(struct server *server, const char *name, const struct buffer *bytes)
{
    pthread_mutex_lock(&server->kept_lock);
    if (server->kept_bytes + bytes->size <= MOST_KEPT_BYTES) {
        struct kept kept = {.name = xstrdup(name)};
        buffer_append(&kept.bytes, bytes->data, bytes->size);
        ARRAY_PUSH(&server->kept, kept);
        server->kept_bytes += bytes->size;
    }
    pthread_mutex_unlock(&server->kept_lock);
}

struct errand {
    const struct resources *resources;
    const char *name;
    struct answer *answer;
    struct error *error;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    /* On Linux this is the thread's own, and threads that it starts inherit it. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + ERRAND_NICENESS);
    errand->error = resources_get(errand->resources, errand->name, errand->answer);
    return NULL;
}

/* What can wait leaves the cores to the timeline. A priority cannot rise again, hence the thread.
 */
static struct error *get(const struct server *server, const char *name, struct answer *answer)
{
    struct errand errand = {server->resources, name, answer, NULL};
    pthread_t thread;
    if (!resource_can_wait(name) || pthread_create(&thread, NULL, run_errand, &errand) != 0)
        return resources_get(server->resources, name, answer);
    pthread_join(thread, NULL);
    return errand.error;
}

static struct error *get_report(struct server *server, const char *name, struct answer *answer)
{
    answer->exists = find_kept(server, name, &answer->packed.bytes);
    if (answer->exists)
        return NULL;
    while (sem_wait(&server->report_slots) != 0)
        continue;
    struct error *error = get(server, name, answer);
    malloc_trim(0);
    sem_post(&server->report_slots);
    if (!error && answer->exists)
        keep(server, name, &answer->packed.bytes);
    return error;
}

static int serve_resource(struct server *server, struct mg_connection *connection, const char *name)
{
    struct answer answer = {.most_bytes = MOST_REPORT_BYTES};
    struct error *error =
        resource_is_report(name) ? get_report(server, name, &answer) : get(server, name, &answer);
    int status;
    if (error)
        status = refuse(connection, STATUS_FAILED, error->message);
    else if (!answer.exists)
        status = refuse(connection, STATUS_NOT_FOUND, "The trace has no such resource.");
    else
        status = respond(connection, STATUS_OK, "application/json\r\nContent-Encoding: gzip",
                         &answer.packed.bytes);
    error_destroy(error);
    packed_deinit(&answer.packed);
    return status;
}

static int serve_page(struct mg_connection *connection)
{
    AUTO_BUFFER struct buffer page = {0};
    document_append_start(&page, true);
    document_append_end(&page);
    return respond(connection, STATUS_OK, "text/html; charset=utf-8", &page);
}

/* With any port, since a tunnel may begin at another. */
static bool names_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost"};
    for (size_t i = 0; host && i < ARRAY_LENGTH(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) != 0)
            continue;
        const char *rest = host + length;
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* What follows "/TOKEN/", or NULL. The time that it takes does not tell how much was right. */
static const char *past_token(const struct server *server, const char *path)
{
    if (!path || strlen(path) < TOKEN_LENGTH + 2)
        return NULL;
    unsigned difference = (path[0] != '/') | (path[TOKEN_LENGTH + 1] != '/');
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= (unsigned)(path[1 + i] ^ server->token[i]);
    return difference ? NULL : path + TOKEN_LENGTH + 2;
}

static int answer(struct mg_connection *connection)
{
    const struct mg_request_info *request = civet.mg_get_request_info(connection);
    struct server *server = request->user_data;
    const char *name = past_token(server, request->local_uri);
    if (!name || !names_loopback(civet.mg_get_header(connection, "Host")))
        return refuse(connection, STATUS_FORBIDDEN,
                      "Use the whole address that `kernpath view` printed.");
    if (strcmp(request->request_method, "GET") != 0)
        return refuse(connection, STATUS_WRONG_METHOD, "Only GET is served.");
    if (!*name)
        return serve_page(connection);
    if (!has_prefix(name, DATA_PREFIX))
        return refuse(connection, STATUS_NOT_FOUND, "Only the trace is served.");
    server->open_requests++;
    int status = serve_resource(server, connection, name + strlen(DATA_PREFIX));
    server->open_requests--;
    return status;
}

static struct error *make_token(char *token)
{
    uint8_t bytes[TOKEN_BYTES];
    if (getrandom(bytes, sizeof(bytes), 0) != (ssize_t)sizeof(bytes))
        return error_from_errno("cannot make a random token");
    for (size_t i = 0; i < sizeof(bytes); i++)
        snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return NULL;
}

static struct error *listen_on(struct server *server, uint16_t port)
{
    AUTO_FREE char *place = xasprintf("127.0.0.1:%u", port);
    const char *options[] = {"listening_ports", place, "num_threads", "8",
                             "tcp_nodelay",     "1",   NULL};
    /* A later version of the library reads more members. */
    struct mg_callbacks callbacks[2] = {{.begin_request = answer}};
    struct mg_server_port bound;
    server->context = civet.mg_start(callbacks, server, options);
    if (!server->context || civet.mg_get_server_ports(server->context, 1, &bound) != 1)
        return error_create("cannot listen on %s; choose another port with --port", place);
    server->port = (uint16_t)bound.port;
    server->address = xasprintf("http://127.0.0.1:%u/%s/", server->port, server->token);
    return NULL;
}

struct error *server_start(const struct resources *resources, uint16_t port, struct server **result)
{
    TRY(server_check());
    struct server *server = xmalloc(sizeof(*server));
    *server = (struct server){.resources = resources, .kept_lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&server->report_slots, 0,
             resources->run->processes.count > MOST_PROCESSES_FOR_TWO_REPORTS ? 1 : 2);
    struct error *error = make_token(server->token);
    if (!error)
        error = listen_on(server, port);
    if (error)
        server_stop(server);
    else
        *result = server;
    return error;
}

uint16_t server_port(const struct server *server)
{
    return server->port;
}

const char *server_address(const struct server *server)
{
    return server->address;
}

bool server_is_busy(const struct server *server)
{
    return server->open_requests > 0;
}

void server_stop(struct server *server)
{
    if (server->context)
        civet.mg_stop(server->context);
    for (size_t i = 0; i < server->kept.count; i++) {
        free(server->kept.items[i].name);
        buffer_deinit(&server->kept.items[i].bytes);
    }
    free(server->kept.items);
    sem_destroy(&server->report_slots);
    free(server->address);
    free(server);
}
