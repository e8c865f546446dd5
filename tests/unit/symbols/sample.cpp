// Each exported function returns an address in the middle of itself. The tests find the lines by
// the labels in these comments.
#define INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

static volatile int calls;

static NOINLINE char *call_site()
{
    calls = calls + 1;
    return static_cast<char *>(__builtin_return_address(0)) - 1;
}

// Keeps the call from becoming a jump.
static INLINE char *keep(char *address)
{
    calls = calls + 1;
    return address;
}

namespace outer
{
template <typename T, int N> struct Tile {
    static INLINE char *load()
    {
        return keep(call_site()); // @load
    }
};

namespace
{
struct Helper {
    static INLINE char *run()
    {
        return Tile<float, 128>::load(); // @run
    }
};
} // namespace

static NOINLINE char *hidden()
{
    return keep(Helper::run()); // @hidden
}
} // namespace outer

extern "C" {
char *in_inlined()
{
    return keep(outer::hidden());
}

char *in_exported()
{
    return keep(call_site()); // @exported
}

char *in_lambda()
{
    auto lambda = []() __attribute__((always_inline))
    {
        calls = 0;                // Or the compiler merges it with the function above.
        return keep(call_site()); // @lambda
    };
    return lambda();
}
}

#define NAMED(function, symbol)                                                                    \
    static NOINLINE char *function##_body() __asm__(symbol);                                       \
    static char *function##_body()                                                                 \
    {                                                                                              \
        calls = __LINE__;                                                                          \
        return keep(call_site());                                                                  \
    }                                                                                              \
    extern "C" char *function()                                                                    \
    {                                                                                              \
        return keep(function##_body());                                                            \
    }

NAMED(in_c_clone, "solve.constprop.0.isra.0.cold")
NAMED(in_cxx_clone, "_ZN5outer5solveEi.part.3.lto_priv.0")
NAMED(in_parallel_region, "solve._omp_fn.1")
