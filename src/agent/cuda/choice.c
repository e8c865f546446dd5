#include "agent/cuda/choice.h"

#include <inttypes.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <libiberty/demangle.h>

#include "agent/agent.h"
#include "agent/settings.h"
#include "base/hash.h"
#include "base/map.h"

enum {
    LONGEST_NAME = 64 * 1024
};

/* What `kernels` holds: this for one that --kernel leaves out, else 1 more than its launches. */
#define LEFT_OUT UINT64_MAX

static regex_t pattern;
/* Guards the two below. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By the hash of a symbol. */
static struct map kernels;
static struct launch_counts {
    uint64_t all, matching, chosen;
} launches;

struct name {
    char *text;
    size_t size, length;
};

static void append_piece(const char *piece, size_t size, void *context)
{
    struct name *name = context;
    size_t kept = MIN_OF(size, name->size - 1 - name->length);
    memcpy(name->text + name->length, piece, kept);
    name->length += kept;
    name->text[name->length] = '\0';
}

/* This runs on the program's stack, so the demangler keeps its limit of 1,024 characters. */
void cuda_kernel_name(const char *symbol, char *name, size_t size)
{
    struct name output = {name, size, 0};
    if (!cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_PARAMS, append_piece, &output))
        snprintf(name, size, "%s", symbol);
}

bool cuda_choice_init(void)
{
    const char *text = agent_settings.launches.kernel;
    int error = text ? regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB) : 0;
    if (error) {
        char reason[128];
        regerror(error, &pattern, reason, sizeof(reason));
        agent_notice(SEVERITY_INCOMPLETE, "bad-kernel-pattern",
                     "no launch was measured: KERNPATH_KERNEL is no regular expression (%s).",
                     reason);
    }
    return !error;
}

static bool matches(const char *symbol)
{
    if (!agent_settings.launches.kernel)
        return true;
    char *name = malloc(LONGEST_NAME);
    if (name)
        cuda_kernel_name(symbol, name, LONGEST_NAME);
    bool is_match = regexec(&pattern, name ? name : symbol, 0, NULL, 0) == 0;
    free(name);
    return is_match;
}

static bool take(const char *symbol)
{
    uint64_t key = hash_bytes(symbol, strlen(symbol));
    uint64_t known = map_get(&kernels, key);
    if (!known)
        known = matches(symbol) ? 1 : LEFT_OUT;
    if (!map_try_put(&kernels, key, known == LEFT_OUT ? LEFT_OUT : known + 1))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    if (known == LEFT_OUT)
        return false;
    launches.matching++;
    const struct launch_settings *wanted = &agent_settings.launches;
    return known > wanted->skip &&
           (wanted->count == UINT32_MAX || known - wanted->skip <= wanted->count);
}

bool cuda_choice_take(const char *symbol)
{
    pthread_mutex_lock(&lock);
    bool is_chosen = take(symbol ? symbol : "");
    launches.all++;
    launches.chosen += is_chosen;
    pthread_mutex_unlock(&lock);
    return is_chosen;
}

void cuda_choice_finish(void)
{
    pthread_mutex_lock(&lock);
    struct launch_counts counts = launches;
    pthread_mutex_unlock(&lock);
    if (counts.chosen == counts.all)
        return;
    if (counts.chosen)
        agent_notice(SEVERITY_WARNING, "launches-chosen",
                     "%" PRIu64 " of %" PRIu64 " launches were chosen to be measured. Counters and "
                     "samples, and times that come from them, are of those alone.",
                     counts.chosen, counts.all);
    else if (counts.matching)
        agent_notice(SEVERITY_WARNING, "no-launch-chosen",
                     "no launch was measured: --launch-skip %" PRIu32 " counts for each kernel, "
                     "and none had more launches than that.",
                     agent_settings.launches.skip);
    else
        agent_notice(
            SEVERITY_WARNING, "no-launch-chosen",
            "no launch was measured: no kernel's name matches --kernel '%.200s'. `kernpath "
            "report kernels` lists the names.",
            agent_settings.launches.kernel);
}
