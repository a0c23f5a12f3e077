# The shared library behind <friedel/friedel.h>, and the Python module. Each holds its own copy of the code that it uses.
file(GLOB api_sources CONFIGURE_DEPENDS tools/library/*.cpp)
add_library(friedel_api OBJECT ${api_sources})
target_include_directories(friedel_api PUBLIC tools/library/include)
target_link_libraries(friedel_api PUBLIC friedel_arguments)

set(exports ${PROJECT_SOURCE_DIR}/tools/library/exports.map)
add_library(friedel_shared SHARED)
target_link_libraries(friedel_shared PRIVATE friedel_api)
target_include_directories(friedel_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tools/library/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(friedel_shared INTERFACE cxx_std_17)
# Hidden visibility alone would still export the standard library's templates. TBB's threads run the library's code
# until the process ends, so it is never unloaded.
target_link_options(friedel_shared PRIVATE LINKER:--version-script=${exports} LINKER:-z,defs LINKER:-z,nodelete)
set_target_properties(friedel_shared PROPERTIES OUTPUT_NAME friedel EXPORT_NAME friedel LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(NOT FRIEDEL_PYTHON)
  return()
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 2.10 CONFIG QUIET HINTS ${nanobind_hint})
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "A wheel needs Python's headers, and nanobind 2.10 or later")
  endif()
  message(STATUS "No nanobind: building without the Python module")
  return()
endif()

file(GLOB module_sources CONFIGURE_DEPENDS tools/python/*.cpp)
# In a domain of its own, it shares no types and no handlers of exceptions with gemmi's module.
nanobind_add_module(friedel_python NB_STATIC NB_DOMAIN friedel NB_SUPPRESS_WARNINGS NOMINSIZE ${module_sources})
target_link_libraries(friedel_python PRIVATE friedel_api)
file(CONFIGURE OUTPUT python_exports.map CONTENT "{ global: PyInit__core; local: *; };\n")
target_link_options(friedel_python PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/python_exports.map)

# With PYTHONPATH=build/python, the package works where it was built.
set(package ${PROJECT_BINARY_DIR}/python/friedel)
set_target_properties(friedel_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB python_files CONFIGURE_DEPENDS tools/python/friedel/*.py tools/python/friedel/*.pyi tools/python/friedel/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS python_files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()
