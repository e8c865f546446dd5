add_unit_test(test_rings test_rings.c)
add_unit_test(test_joiner test_joiner.c)
add_unit_test(test_schedule test_schedule.c)

# ThreadSanitizer cannot be combined with ASan, and has to compile all that the threads share.
if(NOT KERNPATH_SANITIZE AND NOT KERNPATH_FUZZ)
  set(sources base/buffer.c collector/inbox.c wire/ring.c)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_unit_test(test_rings_for_races test_rings.c ${sources})
  target_compile_options(test_rings_for_races PRIVATE -fsanitize=thread -fno-builtin)
  target_link_options(test_rings_for_races PRIVATE -fsanitize=thread)
endif()
