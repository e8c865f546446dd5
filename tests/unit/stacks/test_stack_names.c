#include "base/alloc.h"
#include "collector/stacks_names.h"
#include "unit/unit.h"

TEST(operators_lose_their_overloads)
{
    static const char *const cases[][2] = {
        {"at::_ops::addmm::call", "aten::addmm"},
        {"at::_ops::add_Tensor::call", "aten::add"},
        {"at::_ops::add__Tensor::call", "aten::add_"},
        {"at::_ops::copy_::call", "aten::copy_"},
        {"at::_ops::__and___Scalar::call", "aten::__and__"},
        {"at::_ops::sum_dim_IntList::call", "aten::sum"},
        {"at::_ops::div_Tensor_mode::call", "aten::div"},
        {"at::_ops::to_dtype_layout::call", "aten::to"},
        {"at::_ops::_to_copy::call", "aten::_to_copy"},
        {"at::_ops::_foreach_addcdiv__ScalarList::call", "aten::_foreach_addcdiv_"},
        {"at::_ops::gelu_backward_grad_input::call", "aten::gelu_backward"},
        {"at::_ops::_softmax_backward_data::call", "aten::_softmax_backward_data"},
        {"at::_ops::unique_dim_out::call", "aten::unique_dim"},
        {"torch::autograd::generated::AddmmBackward0::apply", "AddmmBackward0"},
        {"torch::autograd::AccumulateGrad::apply", "AccumulateGrad"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_FREE char *name = operator_of(cases[i][0]);
        assert_non_null(name);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(other_functions_are_no_operators)
{
    assert_null(operator_of("at::_ops::addmm::redispatch"));
    assert_null(operator_of("at::_ops::::call"));
    assert_null(operator_of("at::native::addmm"));
    assert_null(operator_of("torch::autograd::PyNode::apply"));
    assert_null(operator_of("torch::autograd::Function<Custom>::apply"));
    assert_null(operator_of(""));
}

TEST(libraries_are_known_by_their_file_names_alone)
{
    assert_int_equal(role_of_module("/usr/lib/libcuda.so.580.65"), ROLE_DRIVER);
    assert_int_equal(role_of_module("/wheel/libcupti-ae79a72e.so.12"), ROLE_PROFILER);
    assert_int_equal(role_of_module("/lib/libc-2.28.so"), ROLE_RUNTIME);
    assert_int_equal(role_of_module("/usr/bin/python3.12"), ROLE_PYTHON);
    assert_int_equal(role_of_module("/python3.12/libc10.so"), ROLE_PROGRAM);
    assert_int_equal(role_of_module("/lib/libcublas.so.13"), ROLE_PROGRAM);
    assert_int_equal(role_of_module("/lib/libtorch_python.so"), ROLE_PROGRAM);
}

TEST(a_programs_own_cuda_function_is_not_the_runtime)
{
    struct source_frame runtime = {.function = "cudaMalloc"};
    struct source_frame own = {.function = "cudaSolve", .file = "solve.cu", .line = 1};
    assert_int_equal(role_of_function(ROLE_PROGRAM, &runtime), ROLE_DRIVER);
    assert_int_equal(role_of_function(ROLE_PROGRAM, &own), ROLE_PROGRAM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_lose_their_overloads),
        cmocka_unit_test(other_functions_are_no_operators),
        cmocka_unit_test(libraries_are_known_by_their_file_names_alone),
        cmocka_unit_test(a_programs_own_cuda_function_is_not_the_runtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
