# work.cpp needs DPC++, and is compiled by the tests themselves.

# No run path: the program's own dispatcher loads it.
set(CMAKE_SKIP_BUILD_RPATH ON)
add_library(pi_subscriber MODULE pi_subscriber.c)
target_link_libraries(pi_subscriber PRIVATE kernpath_options xptifw)
