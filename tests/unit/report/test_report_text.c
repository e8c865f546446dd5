/* Amounts, escapes and the shortening of names. */
#include <math.h>

#include "base/escape.h"
#include "base/vocabulary.h"
#include "render/amounts.h"
#include "render/short_names.h"
#include "render/signature.h"
#include "unit/unit.h"

static const struct terminal unicode = {.width = 100, .unicode = true}, ascii = {.width = 100};

TEST(amounts_keep_three_digits)
{
    static const struct {
        uint64_t ns;
        const char *text;
    } cases[] = {
        {0, "0 ns"},        {999, "999 ns"},     {1000, "1.00 us"},    {9996, "10.0 us"},
        {999499, "999 us"}, {999500, "1.00 ms"}, {99960000, "100 ms"}, {7200000000000, "7,200 s"},
        {NONE64, "-"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_string_equal(amount_duration(&ascii, cases[i].ns).text, cases[i].text);
    assert_string_equal(amount_count(1000005).text, "1,000,005");
    assert_string_equal(amount_count(NONE64 - 1).text, "18,446,744,073,709,551,614");
    assert_string_equal(amount_bytes(3 << 19).text, "1.50 MiB");
    assert_string_equal(amount_rate(25300000000).text, "25.3 GB/s");
}

TEST(a_share_never_rounds_to_none_or_all)
{
    assert_string_equal(amount_share(0).text, "0%");
    assert_string_equal(amount_share(1e-9).text, "<0.1%");
    assert_string_equal(amount_share(0.99999).text, "99.9%");
    assert_string_equal(amount_share(1).text, "100%");
    assert_string_equal(amount_share(NAN).text, "-");
}

TEST(a_cut_counts_columns)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_text(&text, "a界界界");
    terminal_cut(&unicode, &text, 5);
    assert_string_equal(buffer_text(&text), "a界…");
    terminal_cut_start(&unicode, &text, 3);
    assert_string_equal(buffer_text(&text), "……");
}

TEST(formulas_are_defused)
{
    static const char *const cases[][2] = {
        {"=1", "'=1"}, {" @a", "' @a"}, {"\t-1", "\\t-1"}, {"a;=1", "\"a;=1\""}, {"", ""}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_BUFFER struct buffer field = {0};
        escape_csv(&field, cases[i][0]);
        assert_string_equal(buffer_text(&field), cases[i][1]);
    }
}

TEST(signatures_lose_their_noise)
{
    static const char *const cases[][2] = {
        {"void at::native::reduce<4, ops::Sum<float> >(int)", "reduce<4, Sum<float>>"},
        {"(anonymous namespace)::scale(float*, int)", "scale"},
        {"std::enable_if<!(false), void>::type gemv<(Op)1>(int)", "gemv<1>"},
        {"void each<gelu(Iter&)::{lambda()#2}::operator()() const::{lambda(float)#1}>(int)",
         "each<gelu>"},
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
        {"run(int)::{lambda(sycl::handler&)#1}::vadd [rounded range]", "vadd [rounded range]"},
        {"app::run(int)::{lambda(sycl::id<1>)#2}", "run::{lambda#2}"},
        {"physics::step<float, 2>", "physics::step<float, 2>"},
        {"copy h2d", "copy h2d"},
        {"my kernel (fast)", "my kernel (fast)"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_BUFFER struct buffer compact = {0};
        signature_compact(&compact, cases[i][0]);
        assert_string_equal(buffer_text(&compact), cases[i][1]);
    }
}

TEST(short_names_show_what_differs)
{
    static const char *const cases[][2] = {
        {"void loop<128, Wrapper<Dispatcher<ops::Add>, Offsets> >(int)", "loop<Add, …>"},
        {"void loop<128, Wrapper<Dispatcher<ops::Mul>, Offsets> >(int)", "loop<Mul, …>"},
        {"scale(float*)", "scale(float*)"},
        {"scale(double*)", "scale(double*)"},
        {"sm90_xmma_gemm_bf16bf16_f32_f32_tn", "sm90_xmma_ge…tn"},
        {"sm90_xmma_gemm_bf16bf16_f32_f32_nt", "sm90_xmma_ge…nt"},
    };
    AUTO_SHORT_NAMES struct short_names names = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        short_names_add(&names, &unicode, cases[i][0]);
    short_names_fit(&names, &unicode, 24);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_string_equal(short_names_get(&names, cases[i][0]), cases[i][1]);
}

static void add_random_name(struct short_names *names, const struct terminal *terminal,
                            uint64_t *seed)
{
    static const char *const parts[] = {"kernel_with_a_long_name",
                                        "<",
                                        ">",
                                        "(",
                                        ")",
                                        "::",
                                        "a",
                                        " #1",
                                        "界",
                                        "\x1b",
                                        "\\x1b",
                                        "\xff",
                                        "{",
                                        " ",
                                        "…"};
    AUTO_BUFFER struct buffer name = {0};
    for (size_t count = 1 + next_random(seed) % 8; count > 0; count--)
        buffer_append_text(&name, parts[next_random(seed) % ARRAY_LENGTH(parts)]);
    short_names_add(names, terminal, buffer_text(&name));
}

TEST(any_names_fit_and_stay_apart)
{
    uint64_t seed = 1;
    for (size_t width = SHORT_NAME_LEAST_WIDTH; width < 60; width++) {
        const struct terminal *terminal = width % 2 ? &unicode : &ascii;
        AUTO_SHORT_NAMES struct short_names names = {0};
        for (size_t i = 0; i < 500; i++)
            add_random_name(&names, terminal, &seed);
        short_names_fit(&names, terminal, width);

        CLEANUP(intern_deinit) struct intern looks = {0};
        for (uint32_t id = 1; id <= names.wholes.count; id++) {
            const char *shown = short_names_get(&names, intern_get(&names.wholes, id, NULL));
            assert_true(text_width(shown) <= width);
            assert_int_equal(intern_add(&looks, shown, strlen(shown), NULL), id);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_keep_three_digits),
        cmocka_unit_test(a_share_never_rounds_to_none_or_all),
        cmocka_unit_test(a_cut_counts_columns),
        cmocka_unit_test(formulas_are_defused),
        cmocka_unit_test(signatures_lose_their_noise),
        cmocka_unit_test(short_names_show_what_differs),
        cmocka_unit_test(any_names_fit_and_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
