# `cmake --install` gives the program, completion and the library. The component "python" is the Python package, for a
# prefix that is a site-packages folder, and "wheel" is what a wheel holds beside it.
include(CMakePackageConfigHelpers)

set(completion_folder ${PROJECT_BINARY_DIR}/completion)
file(MAKE_DIRECTORY ${completion_folder})
set(shells bash zsh fish)
set(completion_places bash-completion/completions/friedel zsh/site-functions/_friedel
  fish/vendor_completions.d/friedel.fish)
foreach(shell IN LISTS shells)
  add_custom_command(OUTPUT ${completion_folder}/${shell} DEPENDS friedel
    COMMAND friedel completion ${shell} > ${completion_folder}/${shell})
  list(APPEND completion_scripts ${completion_folder}/${shell})
endforeach()
add_custom_target(completion ALL DEPENDS ${completion_scripts})

# Further arguments go to each install().
function(install_program bin_folder data_folder)
  install(TARGETS friedel RUNTIME DESTINATION ${bin_folder} ${ARGN})
  foreach(shell place IN ZIP_LISTS shells completion_places)
    cmake_path(GET place PARENT_PATH folder)
    cmake_path(GET place FILENAME name)
    install(FILES ${completion_folder}/${shell} DESTINATION ${data_folder}/${folder} RENAME ${name} ${ARGN})
  endforeach()
endfunction()

install_program(${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_DATADIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/friedel)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/friedel)

if(TARGET friedel_shared)
  set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Friedel)
  install(TARGETS friedel_shared EXPORT Friedel)
  install(DIRECTORY tools/library/include/ TYPE INCLUDE)
  install(EXPORT Friedel NAMESPACE Friedel:: FILE FriedelConfig.cmake DESTINATION ${config_folder})
  write_basic_package_version_file(FriedelConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${PROJECT_BINARY_DIR}/FriedelConfigVersion.cmake DESTINATION ${config_folder})
endif()

if(TARGET friedel_python)
  install(TARGETS friedel_python LIBRARY DESTINATION friedel COMPONENT python EXCLUDE_FROM_ALL)
  install(FILES ${python_files} DESTINATION friedel COMPONENT python EXCLUDE_FROM_ALL)
endif()

if(SKBUILD)
  install_program(${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR}/share COMPONENT wheel)
  if(TARGET friedel-mpi)
    install(TARGETS friedel-mpi LIBRARY DESTINATION ${SKBUILD_DATA_DIR}/lib/friedel COMPONENT wheel)
  endif()
endif()
