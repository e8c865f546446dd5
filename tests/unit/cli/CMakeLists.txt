add_unit_test(test_options test_options.c)
add_unit_test(test_units test_units.c)
