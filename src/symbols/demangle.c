#include "symbols/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#include <libiberty/demangle.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/prefix.h"

enum {
    /*
     * libiberty's own limit, 1,024 characters, refuses real template kernels. It works on the
     * stack, a few hundred bytes for each character at worst, so some limit must stay.
     */
    MAX_SYMBOL = 16 * 1024,
    /* Back-references let a short symbol stand for gigabytes. */
    MAX_NAME = 256 * 1024,
};

struct output {
    struct buffer text;
    jmp_buf too_long;
};

static void append_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    /* The demangler has no way to be stopped, and holds nothing that would leak. */
    if (output->text.size + size > MAX_NAME)
        longjmp(output->too_long, 1);
    buffer_append(&output->text, piece, size);
}

static bool demangle_into(struct output *output, const char *symbol, int options)
{
    if (setjmp(output->too_long))
        return false;
    return cplus_demangle_v3_callback(symbol, options, append_piece, output);
}

bool is_mangled(const char *symbol)
{
    return has_prefix(symbol, "_Z");
}

char *demangle(const char *symbol, enum demangle_style style)
{
    if (!is_mangled(symbol) || strlen(symbol) > MAX_SYMBOL)
        return xstrdup(symbol);

    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    if (style == DEMANGLE_SIGNATURE)
        options |= DMGL_PARAMS;
    struct output output = {0};
    if (demangle_into(&output, symbol, options))
        return buffer_release(&output.text);
    buffer_deinit(&output.text);
    return xstrdup(symbol);
}
