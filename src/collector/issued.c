#include "collector/issued.h"

#include <stdlib.h>

#include "base/alloc.h"

static const uint32_t max_length[ISSUE_QUEUE_COUNT] = {
    [ISSUES_WAITING] = 1 << 20,  [ISSUES_SETTLED] = 1 << 12, [ISSUES_REPLAYING] = 1 << 15,
    [ISSUES_UNWANTED] = 1 << 18, [ISSUES_NAMED] = 1 << 16,
};

static void enqueue(struct issued *issued, struct issue *issue, enum issue_queue which)
{
    __auto_type queue = &issued->queues[which];
    issue->in_queue = (uint8_t)which;
    issue->older = queue->newest;
    issue->newer = NULL;
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = issue;
    queue->newest = issue;
    queue->length++;
}

static void dequeue(struct issued *issued, struct issue *issue)
{
    __auto_type queue = &issued->queues[issue->in_queue];
    *(issue->older ? &issue->older->newer : &queue->oldest) = issue->newer;
    *(issue->newer ? &issue->newer->older : &queue->newest) = issue->older;
    queue->length--;
}

void issued_deinit(struct issued *issued)
{
    map_deinit_freeing(&issued->by_correlation);
}

struct issue *issued_add(struct issued *issued, uint64_t correlation)
{
    struct issue *issue = xmalloc(sizeof(*issue));
    *issue = (struct issue){.correlation = correlation};
    map_put(&issued->by_correlation, correlation, map_value_of(issue));
    enqueue(issued, issue, ISSUES_WAITING);
    return issue;
}

struct issue *issued_find(const struct issued *issued, uint64_t correlation)
{
    return map_pointer_of(map_get(&issued->by_correlation, correlation));
}

void issued_remove(struct issued *issued, struct issue *issue)
{
    map_remove(&issued->by_correlation, issue->correlation);
    dequeue(issued, issue);
    free(issue);
}

void issued_move(struct issued *issued, struct issue *issue, enum issue_queue queue)
{
    dequeue(issued, issue);
    if (issued->queues[queue].length == max_length[queue])
        issued_remove(issued, issued->queues[queue].oldest);
    enqueue(issued, issue, queue);
}

bool issued_is_full(const struct issued *issued)
{
    return issued->queues[ISSUES_WAITING].length == max_length[ISSUES_WAITING];
}
