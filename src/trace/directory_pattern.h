/*
 * Output patterns, as -o and KERNPATH_OUTPUT give them: %h is the host, %p the pid, %q{NAME} a
 * variable and %% a percent sign. As the whole last part, %d is the default name, CMD-N.kpath.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "trace/claim.h"

#define TRACE_DEFAULT_PATTERN "%d"

/* The pattern that means `path` itself. The caller frees it. */
char *trace_pattern_quote(const char *path);

/* What the pattern means as the name of a file of process `pid`. The caller frees `path`. */
struct error *trace_pattern_expand(const char *pattern, uint32_t pid, char **path);

/*
 * Fails for bad syntax, and where a claim is sure to: variables, host and pid are those of a
 * process yet to come, so a pattern with any of them gets the benefit of the doubt.
 */
struct error *trace_pattern_check(const char *pattern, const struct trace_claim *claim);

/* Claims what the pattern means for process `pid`, which runs `program`. The caller frees `path`.
 */
struct error *trace_pattern_claim(const char *pattern, const char *program, uint32_t pid,
                                  const struct trace_claim *claim, char **path,
                                  enum claim_outcome *outcome);
