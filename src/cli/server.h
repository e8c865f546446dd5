/* Serves the page and its resources on loopback, to whoever has the address with its token. */
#pragma once

#include "export/html/resources.h"

struct server;

/* NULL if a server can be started here; else why not. */
struct error *server_check(void);

/* Port 0 is any that is free. Its threads inherit the caller's mask of signals. */
struct error *server_start(const struct resources *resources, uint16_t port,
                           struct server **result);

uint16_t server_port(const struct server *server);
const char *server_address(const struct server *server);

/* Whether server_stop() would have to wait for an answer that is being made. */
bool server_is_busy(const struct server *server);
void server_stop(struct server *server);
