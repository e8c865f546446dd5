/*
 * Every counter is collected whatever --stalls says, and the reasons that it leaves out are summed
 * into one row. So an instruction's total, and with it every share, stays right.
 */
#include "agent/cuda/stalls.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/settings.h"

#define NOT_ISSUED "_not_issued"

struct listing {
    char names[MAX_STALL_COUNTERS][CUPTI_STALL_REASON_STRING_SIZE];
    uint32_t indices[MAX_STALL_COUNTERS];
    size_t count;
};

static CUptiResult list_counters(CUcontext context, struct listing *listing)
{
    CUptiResult result =
        cupti.PCSamplingGetNumStallReasons(&(CUpti_PCSamplingGetNumStallReasonsParams){
            .size = CUpti_PCSamplingGetNumStallReasonsParamsSize,
            .ctx = context,
            .numStallReasons = &listing->count,
        });
    if (result != CUPTI_SUCCESS)
        return result;
    if (listing->count == 0 || listing->count > MAX_STALL_COUNTERS)
        return CUPTI_ERROR_NOT_SUPPORTED;

    char *names[MAX_STALL_COUNTERS];
    for (size_t i = 0; i < listing->count; i++)
        names[i] = listing->names[i];
    return cupti.PCSamplingGetStallReasons(&(CUpti_PCSamplingGetStallReasonsParams){
        .size = CUpti_PCSamplingGetStallReasonsParamsSize,
        .ctx = context,
        .numStallReasons = listing->count,
        .stallReasonIndex = listing->indices,
        .stallReasons = names,
    });
}

/* NULL for a counter that is no reason of its own. */
static const char *short_name(const char *name)
{
    bool is_stall = strncmp(name, STALL_NAME_PREFIX, strlen(STALL_NAME_PREFIX)) == 0;
    return is_stall && !strstr(name, NOT_ISSUED) ? name + strlen(STALL_NAME_PREFIX) : NULL;
}

static void link_not_issued(struct stalls *stalls, const struct listing *listing, size_t reason)
{
    size_t length = strlen(listing->names[reason]);
    for (size_t i = 0; i < listing->count; i++) {
        if (strncmp(listing->names[i], listing->names[reason], length) != 0 ||
            strcmp(listing->names[i] + length, NOT_ISSUED) != 0)
            continue;
        stalls->counters[listing->indices[i]] =
            (struct stall_counter){.reason = listing->indices[reason], .is_not_issued = true};
        stalls->has_not_issued = true;
    }
}

/* Returns how many reasons it kept. Without a pattern it keeps all. */
static size_t describe(struct stalls *stalls, const struct listing *listing, const regex_t *pattern)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = listing->names[i];
        if (!short_name(name))
            continue;
        bool is_kept = !pattern || regexec(pattern, short_name(name), 0, NULL, 0) == 0 ||
                       regexec(pattern, name, 0, NULL, 0) == 0;
        stalls->counters[listing->indices[i]] = (struct stall_counter){
            .name = is_kept ? define_string(name) : 0,
            .reason = listing->indices[i],
            .is_reason = true,
        };
        link_not_issued(stalls, listing, i);
        kept += is_kept;
    }
    return kept;
}

static bool describe_selected(struct stalls *stalls, const struct listing *listing)
{
    regex_t pattern;
    if (regcomp(&pattern, agent_settings.sampling.stalls, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    size_t kept = describe(stalls, listing, &pattern);
    regfree(&pattern);
    return kept > 0;
}

static void refuse_pattern(const struct listing *listing)
{
    char valid[640] = "";
    for (size_t i = 0; i < listing->count; i++) {
        size_t used = strlen(valid);
        const char *name = short_name(listing->names[i]);
        if (name)
            snprintf(valid + used, sizeof(valid) - used, "%s%s", used ? ", " : "", name);
    }
    agent_notice(SEVERITY_WARNING, "no-such-stall",
                 "--stalls '%.100s' matches no stall reason of this GPU, so all were kept. It "
                 "has: %s.",
                 agent_settings.sampling.stalls, valid);
}

static CUptiResult read_listed(struct stalls *stalls, CUcontext context, struct listing *listing)
{
    CUptiResult result = list_counters(context, listing);
    if (result != CUPTI_SUCCESS)
        return result;
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->indices[i] >= MAX_STALL_COUNTERS)
            return CUPTI_ERROR_NOT_SUPPORTED;
    }
    *stalls = (struct stalls){.count = listing->count};

    const char *selection = agent_settings.sampling.stalls;
    if (selection && describe_selected(stalls, listing)) {
        define_property(PROPERTY_STALLS, selection);
        return CUPTI_SUCCESS;
    }
    if (selection)
        refuse_pattern(listing);
    describe(stalls, listing, NULL);
    return CUPTI_SUCCESS;
}

CUptiResult stalls_read(struct stalls *stalls, CUcontext context)
{
    struct listing *listing = calloc(1, sizeof(*listing));
    CUptiResult result =
        listing ? read_listed(stalls, context, listing) : CUPTI_ERROR_OUT_OF_MEMORY;
    free(listing);
    return result;
}

static struct wire_stall_count *row_of(const struct stalls *stalls, uint32_t reason,
                                       struct wire_stall_count *rows, uint32_t *count)
{
    uint32_t name = stalls->counters[reason].name;
    for (uint32_t i = 0; i < *count; i++) {
        if (rows[i].name == name)
            return &rows[i];
    }
    rows[*count] = (struct wire_stall_count){.index = reason, .name = name};
    return &rows[(*count)++];
}

uint32_t stalls_sum(const struct stalls *stalls, const CUpti_PCSamplingPCData *instruction,
                    struct wire_stall_count *rows)
{
    uint32_t count = 0;
    for (size_t i = 0; i < MIN_OF(instruction->stallReasonCount, stalls->count); i++) {
        CUpti_PCSamplingStallReason given = instruction->stallReason[i];
        if (!given.samples || given.pcSamplingStallReasonIndex >= MAX_STALL_COUNTERS)
            continue;
        const struct stall_counter *counter = &stalls->counters[given.pcSamplingStallReasonIndex];
        if (counter->is_reason)
            row_of(stalls, counter->reason, rows, &count)->count += given.samples;
        else if (counter->is_not_issued)
            row_of(stalls, counter->reason, rows, &count)->not_issued += given.samples;
    }
    for (uint32_t i = 0; i < count && !stalls->has_not_issued; i++)
        rows[i].not_issued = NONE64;
    return count;
}
