/* The definitions of modules, and what loading and unloading do to them. */
#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/stack/rules.h"
#include "symbols/symbolizer.h"
#include "unit/unit.h"
#include "unit/unwind/doubles.h"
#include "unit/unwind/oracle.h"

/* The collector will use a definition in this way. */
static void assert_names(uint64_t address, const char *function)
{
    struct defined_module module = defined_module_at(address);
    assert_non_null(module.path);
    assert_int_equal(module.path[0], '/');
    struct symbolizer *symbolizer =
        symbolizer_open(module.path, module.record.build_id, module.record.build_id_size);
    const struct source_frame *frames;
    assert_true(symbolizer_lookup(symbolizer, address - module.record.bias, &frames) > 0);
    assert_string_equal(frames[0].function, function);
    symbolizer_close(symbolizer);
}

TEST(the_main_program_is_defined_once)
{
    walk_and_compare();
    size_t count = defined_module_count();
    assert_names((uintptr_t)walk_and_compare, "walk_and_compare");
    walk_and_compare();
    assert_int_equal(defined_module_count(), count);
    assert_whole_walks(2);
}

TEST(the_vdso_is_a_module)
{
    uint64_t vdso = getauxval(AT_SYSINFO_EHDR);
    if (!vdso) {
        print_message("this kernel maps no vDSO\n");
        skip();
    }
    rules_find(vdso, &(uint32_t){0});
    assert_string_equal(defined_module_at(vdso).path, "[vdso]");
}

TEST(a_relative_path_survives_a_change_of_directory)
{
    assert_int_equal(chdir(LIBRARY_FOLDER), 0);
    void *library = dlopen("./libunwind_plain.so", RTLD_LAZY);
    assert_int_equal(chdir("/"), 0);
    shape *plain = find_shape(library, "plain");
    plain(walk_and_compare);
    assert_names((uintptr_t)plain, "plain");
    assert_int_equal(defined_module_at((uintptr_t)plain).record.build_id_size, 20);
    dlclose(library);
    assert_whole_walks(1);
}

TEST(other_code_at_the_same_address_gets_its_own_rules)
{
    enum {
        ROUNDS = 20
    };
    static const char *const names[] = {"unwind_small", "unwind_large"};
    struct native_stack last = {0};
    shape *last_function = NULL;
    unsigned reuses = 0;
    for (int i = 0; i < ROUNDS; i++) {
        void *library = open_library(names[i % 2]);
        shape *function = find_shape(library, "plain");
        function(walk_and_compare);
        assert_non_null(strstr(defined_module_at((uintptr_t)function).path, names[i % 2]));
        assert_int_not_equal(observed.stack.generation, last.generation);
        assert_int_not_equal(observed.stack.hash, last.hash);
        reuses += function == last_function;
        last = observed.stack;
        last_function = function;
        dlclose(library);
    }
    assert_true(reuses > 0);
    assert_whole_walks(ROUNDS);
}

TEST(an_address_in_no_module_is_looked_up_again_after_a_load)
{
    void *library = open_library("unwind_small");
    uint64_t address = (uintptr_t)find_shape(library, "plain");
    dlclose(library);
    rules_refresh();
    assert_int_equal(rules[rules_find(address, &(uint32_t){0})].kind, RULE_NO_MODULE);

    library = open_library("unwind_small");
    assert_int_equal((uintptr_t)find_shape(library, "plain"), address);
    rules_refresh();
    assert_int_equal(rules[rules_find(address, &(uint32_t){0})].kind, RULE_FROM_SP);
    dlclose(library);
}

TEST(a_lost_definition_is_made_again)
{
    void *library = open_library("unwind_optimized");
    uint64_t address = (uintptr_t)find_shape(library, "plain");
    rules_refresh();
    size_t count = defined_module_count();
    definitions_are_lost = true;
    rules_find(address, &(uint32_t){0});
    definitions_are_lost = false;
    rules_find(address, &(uint32_t){0});
    assert_int_equal(defined_module_count(), count + 1);
    dlclose(library);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_main_program_is_defined_once),
        cmocka_unit_test(the_vdso_is_a_module),
        cmocka_unit_test(a_relative_path_survives_a_change_of_directory),
        cmocka_unit_test(other_code_at_the_same_address_gets_its_own_rules),
        cmocka_unit_test(an_address_in_no_module_is_looked_up_again_after_a_load),
        cmocka_unit_test(a_lost_definition_is_made_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
