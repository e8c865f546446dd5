file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(xptifw SHARED ${sources} ../base/intern.c ../base/map.c ../base/xpti.c)
set_target_properties(xptifw PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(xptifw PRIVATE kernpath_options Threads::Threads ${CMAKE_DL_LIBS})
# -Bsymbolic: the static proxy in a program has the same names, and forwards them to us.
target_link_options(xptifw PRIVATE
  LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:-z,defs LINKER:-z,now)
install(TARGETS xptifw LIBRARY DESTINATION lib/kernpath)
