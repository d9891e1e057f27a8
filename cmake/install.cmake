include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/telescope)
set_target_properties(telescope telescope_program PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}"
                                                             INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS telescope EXPORT telescope-targets)
install(TARGETS telescope_program)
install(DIRECTORY include/telescope TYPE INCLUDE)
install(EXPORT telescope-targets NAMESPACE telescope:: DESTINATION ${package_dir})
write_basic_package_version_file(telescope-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/telescope-config.cmake cmake/telescope-add-model.cmake
              ${PROJECT_BINARY_DIR}/telescope-config-version.cmake
        DESTINATION ${package_dir})
