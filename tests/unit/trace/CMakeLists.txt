foreach(name round_trip damage format totals writer follower samples retention)
  add_unit_test(test_trace_${name} test_${name}.c fixture.c training_loop.c)
endforeach()
