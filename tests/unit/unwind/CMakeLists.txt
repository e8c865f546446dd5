set(sources cfi.c cfi_step.c eh_frame.c frame_pointer.c loader.c machine.c modules.c peek.c
  rules.c stack_memory.c unwind.c walk_cache.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/agent/stack/)
add_library(unwind_under_test OBJECT ${sources})
target_link_libraries(unwind_under_test PUBLIC kernpath_options)

# Libraries that the tests load. Sanitizers would change the frames that they are there to have.
function(add_unwind_library name source)
  add_library(${name} MODULE ${source})
  target_compile_options(${name} PRIVATE -fno-sanitize=all ${ARGN})
  target_link_options(${name} PRIVATE -fno-sanitize=all LINKER:-z,lazy LINKER:--build-id)
  list(APPEND libraries ${name})
  set(libraries ${libraries} PARENT_SCOPE)
endfunction()

add_unwind_library(unwind_plain shapes.c -O0)
add_unwind_library(unwind_optimized shapes.c -O2 -fomit-frame-pointer)
add_unwind_library(unwind_frame_pointers shapes.c -O2 -fno-omit-frame-pointer)
add_unwind_library(unwind_assembly assembly_x86_64.c)
add_unwind_library(unwind_small reloaded_x86_64.c -DFRAME_SIZE=24)
add_unwind_library(unwind_large reloaded_x86_64.c -DFRAME_SIZE=88)

function(add_unwind_test name)
  add_unit_test(${name} ${ARGN} doubles.c oracle.c)
  target_link_libraries(${name} PRIVATE unwind_under_test)
  target_compile_definitions(${name} PRIVATE LIBRARY_FOLDER="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  add_dependencies(${name} ${libraries})
endfunction()

add_unwind_test(test_unwind_frames test_frames.c)
add_unwind_test(test_unwind_stacks test_stacks.c)
add_unwind_test(test_unwind_rows test_rows.c)
add_unwind_test(test_unwind_expressions test_expressions.c)
add_unwind_test(test_unwind_modules test_modules.c)
add_unwind_test(test_unwind_locks test_locks.c)
target_link_options(test_unwind_locks PRIVATE
  LINKER:--wrap=syscall LINKER:--wrap=pthread_mutex_lock LINKER:--wrap=dl_iterate_phdr)

add_unwind_test(test_unwind_modules_fallback test_modules.c old_libc.c)
target_link_options(test_unwind_modules_fallback PRIVATE LINKER:--wrap=dlsym)
