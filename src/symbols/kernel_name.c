/*
 * Most kernels are functions. A SYCL kernel is a type, and its symbol is that of the type's name:
 * the class that the program names it by, its functor, or its lambda. Only words that cannot tell
 * two kernels of a program apart are left out here.
 */
#include "symbols/kernel_name.h"

#include <string.h>

#include "base/alloc.h"
#include "base/prefix.h"

/* DPC++ compiles a second kernel for ranges that it rounds up, named after the first. */
static const struct {
    const char *prefix;
    /* How many template arguments precede the first kernel's name. */
    int leading_arguments;
} wrappers[] = {
    {"sycl::detail::__pf_kernel_wrapper<", 0},
    {"sycl::detail::RoundedRangeKernel<", 2},
    {"sycl::detail::RoundedRangeKernelWithKH<", 2},
};

static void erase_all(char *text, const char *noise, size_t kept)
{
    char *to = text;
    for (const char *from = text, *rest; *from;) {
        size_t size = (rest = after_prefix(from, noise)) ? kept : 1;
        memmove(to, from, size);
        to += size;
        from = rest ? rest : from + 1;
    }
    *to = '\0';
}

static const char *skip_arguments(const char *text, int count)
{
    for (int depth = 0; *text && count; text++) {
        depth += (*text == '<') - (*text == '>');
        count -= depth == 0 && *text == ',';
    }
    return text + strspn(text, " ");
}

static char *unwrap(const char *type)
{
    for (size_t i = 0; i < ARRAY_LENGTH(wrappers); i++) {
        const char *arguments = after_prefix(type, wrappers[i].prefix);
        const char *name =
            arguments ? skip_arguments(arguments, wrappers[i].leading_arguments) : "";
        int length = (int)strlen(name) - 1;
        if (length > 0 && name[length] == '>')
            return xasprintf("%.*s [rounded range]", length - (name[length - 1] == ' '), name);
    }
    return xstrdup(type);
}

char *kernel_name(const char *symbol, enum demangle_style style)
{
    if (!after_prefix(symbol, "_ZTS"))
        return demangle(symbol, style);
    AUTO_FREE char *name = demangle(symbol, DEMANGLE_SIGNATURE);
    erase_all(name, "sycl::_V1::", strlen("sycl::"));
    /* A command group is a lambda, which has no other function to hold a kernel. */
    erase_all(name, "}::operator()(sycl::handler&) const", strlen("}"));
    const char *type = after_prefix(name, "typeinfo name for ");
    return type ? unwrap(type) : xstrdup(symbol);
}
