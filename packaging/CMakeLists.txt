# What is installed beside the programs and plugins, and the Debian package. No installed file holds
# the prefix, so it may be chosen at install time, and the tree may be moved afterwards.

install(FILES ${PROJECT_SOURCE_DIR}/include/millrace.h TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES completions/millrace.bash DESTINATION ${share}/bash-completion/completions
        RENAME millrace)
install(FILES completions/_millrace DESTINATION ${share}/zsh/site-functions)
install(FILES completions/millrace.fish DESTINATION ${share}/fish/vendor_completions.d)

# pkg-config.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(millrace.pc.in millrace.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/millrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# find_package(millrace), which gives millrace::plugin and the program millrace::millrace.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/millrace)
add_library(plugin INTERFACE)
install(TARGETS plugin EXPORT millrace INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT millrace NAMESPACE millrace:: FILE millraceTargets.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(millraceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES millraceConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/millraceConfigVersion.cmake
        DESTINATION ${package_folder})

include(manual.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "millrace maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Runs built-in apps, jobs in C and commands in any language, within
a memory budget, and resumes them after a failure.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot see libcurl, which is loaded when a job first uses S3.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 | libcurl3-gnutls")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, gcc | c-compiler, libc6-dev")
include(CPack)
