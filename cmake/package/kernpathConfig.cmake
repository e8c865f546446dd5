# find_package(kernpath) gives two targets:
#   kernpath::kernpath  <kernpath/kernpath.h> and <kernpath/subscriber.h>, to link with
#   kernpath::program   the `kernpath` command, for add_test() and add_custom_command()

if(TARGET kernpath::kernpath)
  return()
endif()

# The real path, because CMake may come to /usr/lib through the link /lib.
get_filename_component(kernpath_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(kernpath_PREFIX "${kernpath_PREFIX}/../../.." ABSOLUTE)

add_library(kernpath::kernpath INTERFACE IMPORTED)
# The header refers to dlopen() weakly, which alone does not keep libdl under --as-needed.
set_target_properties(kernpath::kernpath PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${kernpath_PREFIX}/include"
  INTERFACE_LINK_OPTIONS "LINKER:--push-state,--no-as-needed,-ldl,--pop-state")

add_executable(kernpath::program IMPORTED)
set_target_properties(kernpath::program PROPERTIES
  IMPORTED_LOCATION "${kernpath_PREFIX}/bin/kernpath")
