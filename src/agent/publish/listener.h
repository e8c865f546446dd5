/* What the agent learns as a subscriber, for publish.c. */
#pragma once

#include "agent/publish/publish.h"

/* Returns the API of a stream of ours that the program has announced, else PUBLISH_API_COUNT. */
enum publish_api publish_note_announced(const char *name);
void publish_note_finalized(const char *name);
