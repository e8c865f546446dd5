/* Leaves the noise out of demangled C++ names. Both are safe on any text. */
#pragma once

#include "base/buffer.h"

/*
 * A kernel without its result type, parameters, namespaces and the scopes of lambdas:
 * "void at::native::reduce<4, ops::Sum<float> >(int)" gives "reduce<4, Sum<float>>". A type that
 * was declared in a function, as a SYCL kernel can be, loses that function's parameters. Any other
 * text is kept whole.
 */
void signature_compact(struct buffer *out, const char *signature);

/* "std::vector<int>::at" gives "std::vector<FILLER>::at". */
void signature_hide_arguments(struct buffer *out, const char *name, const char *filler);
