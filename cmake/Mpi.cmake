# MPI stays out of the program, which loads this module only under a launcher: see tools/launcher.cpp.
option(FRIEDEL_MPI "Build the module that shares work among ranks, where MPI is found" ON)
if(FRIEDEL_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(NOT FRIEDEL_MPI OR NOT MPI_CXX_FOUND)
  message(STATUS "No MPI: building for single processes")
  return()
endif()

add_library(friedel-mpi MODULE tools/mpi/mpi_transport.cpp)
target_link_libraries(friedel-mpi PRIVATE friedel_options MPI::MPI_CXX)
set_target_properties(friedel-mpi PROPERTIES PREFIX "" INSTALL_RPATH_USE_LINK_PATH ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/friedel)
add_dependencies(friedel friedel-mpi)
install(TARGETS friedel-mpi LIBRARY DESTINATION lib/friedel)
