#include "base/alloc.h"
#include "base/buffer.h"
#include "symbols/demangle.h"
#include "symbols/kernel_name.h"
#include "unit/unit.h"

static void assert_demangles(const char *symbol, enum demangle_style style, const char *expected)
{
    AUTO_FREE char *name = demangle(symbol, style);
    assert_string_equal(name, expected);
}

static void repeat(struct buffer *text, const char *piece, int count)
{
    for (int i = 0; i < count; i++)
        buffer_append_text(text, piece);
}

TEST(both_styles)
{
    const char *symbol = "_Z4gemmIfLi128EEvPKT_i";
    assert_demangles(symbol, DEMANGLE_NAME, "gemm<float, 128>");
    assert_demangles(symbol, DEMANGLE_SIGNATURE, "void gemm<float, 128>(float const*, int)");
}

TEST(other_names_stay)
{
    const char *names[] = {"", "f", "i", "triton_poi_fused_add_0", "_Z", "_Z9cut", "_Z\xff"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        assert_demangles(names[i], DEMANGLE_SIGNATURE, names[i]);
}

TEST(long_template_names_are_demangled)
{
    AUTO_BUFFER struct buffer symbol = {0}, name = {0};
    buffer_append_text(&symbol, "_Z6kernelI");
    repeat(&symbol, "N7cutlass4TileILi128EEE", 400);
    buffer_append_text(&symbol, "fEvv");
    buffer_append_text(&name, "kernel<");
    repeat(&name, "cutlass::Tile<128>, ", 400);
    buffer_append_text(&name, "float>");
    assert_demangles(buffer_text(&symbol), DEMANGLE_NAME, buffer_text(&name));
}

TEST(nesting_does_not_overflow_the_stack)
{
    for (int depth = 2000; depth <= 1024000; depth *= 2) {
        AUTO_BUFFER struct buffer symbol = {0};
        buffer_append_text(&symbol, "_Z1fI");
        repeat(&symbol, "P", depth);
        buffer_append_text(&symbol, "iEvv");
        assert_demangles(buffer_text(&symbol), DEMANGLE_NAME, buffer_text(&symbol));
    }
}

/* Each parameter is a pair of the one before it. */
TEST(a_name_of_gigabytes_stays_mangled)
{
    AUTO_BUFFER struct buffer symbol = {0};
    buffer_append_text(&symbol, "_Z1f1pIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        buffer_printf(&symbol, "S_IS%c_S%c_E", *digit, *digit);
    assert_demangles(buffer_text(&symbol), DEMANGLE_NAME, "f");
    assert_demangles(buffer_text(&symbol), DEMANGLE_SIGNATURE, buffer_text(&symbol));
}

TEST(sycl_kernels_go_by_their_types)
{
    static const char *const cases[][2] = {
        {"_ZTS4vadd", "vadd"},
        {"_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE0_", "main::{lambda(sycl::id<1>)#2}"},
        {"_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E4vadd",
         "main::{lambda(sycl::handler&)#1}::vadd"},
        {"_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI4stepIfEEE", "step<float> [rounded range]"},
        {"_ZTSN4sycl3_V16detail18RoundedRangeKernelINS0_4itemILi1ELb1EEELi1E6negateEE",
         "negate [rounded range]"},
        {"_ZTS9cut", "_ZTS9cut"},
        {"_Z5scalePf", "scale(float*)"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_FREE char *name = kernel_name(cases[i][0], DEMANGLE_SIGNATURE);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_styles),
        cmocka_unit_test(sycl_kernels_go_by_their_types),
        cmocka_unit_test(other_names_stay),
        cmocka_unit_test(long_template_names_are_demangled),
        cmocka_unit_test(nesting_does_not_overflow_the_stack),
        cmocka_unit_test(a_name_of_gigabytes_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
