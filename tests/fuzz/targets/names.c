/* Names from a traced program, one a line, as reports demangle, shorten and quote them. */
#include "fuzz.h"

#include <stdlib.h>

#include "base/escape.h"
#include "collector/stacks_names.h"
#include "render/short_names.h"
#include "symbols/kernel_name.h"

static void quote(const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    escape_json(&text, name);
    fuzz_require_json(text.data, text.size);
    escape_csv(&text, name);
    fuzz_require_printable(text.data, text.size);
}

static void run(struct cursor input)
{
    uint8_t choice = cursor_u8(&input);
    size_t width = SHORT_NAME_LEAST_WIDTH + choice / 2;
    struct terminal terminal = {.width = width, .unicode = choice % 2};
    AUTO_FREE char *lines = xstrndup((const char *)input.position, cursor_left(&input));
    AUTO_SHORT_NAMES struct short_names names = {0};
    ARRAY(char *) wholes = {0};
    for (char *rest = lines, *symbol; (symbol = strsep(&rest, "\n"));) {
        char *whole = kernel_name(symbol, DEMANGLE_SIGNATURE);
        free(operator_of(whole));
        quote(whole);
        short_names_add(&names, &terminal, whole);
        ARRAY_PUSH(&wholes, whole);
    }
    short_names_fit(&names, &terminal, width);
    for (size_t i = 0; i < wholes.count; i++) {
        const char *shown = short_names_get(&names, wholes.items[i]);
        fuzz_require_printable(shown, strlen(shown));
        FUZZ_REQUIRE(text_width(shown) <= width);
        free(wholes.items[i]);
    }
    free(wholes.items);
}

static void add_seeds(void)
{
    static const char seed[] =
        "(_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_"
        "11FillFunctorIfEESt5arrayIPcLm1EEEEviT0_T1_\n"
        "_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E4step\n"
        "void a::b<c::d<int, 2>, {lambda(int)#1}>(float const*, e::f (*)(int))\n"
        "at::_ops::addmm::call(at::Tensor const&)\n"
        "torch::autograd::generated::AddmmBackward0::apply(int)\n"
        "=\"\xe7\x95\x8c\xff\x1b";
    fuzz_add_seed(seed, strlen(seed));
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 4000,
                                        .largest_input = 1024};
