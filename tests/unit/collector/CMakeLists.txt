add_unit_test(test_rings test_rings.c)
add_unit_test(test_joiner test_joiner.c)
add_unit_test(test_schedule test_schedule.c)
