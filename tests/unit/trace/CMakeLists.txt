foreach(name round_trip damage limits format totals writer follower samples retention)
  add_unit_test(test_trace_${name} test_${name}.c fixture.c training_loop.c)
endforeach()
target_compile_definitions(test_trace_damage PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
