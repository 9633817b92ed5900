add_library(unit_support STATIC support.c job_support.c store_support.c)
target_include_directories(unit_support PUBLIC .)
target_link_libraries(unit_support PUBLIC engine PkgConfig::CMOCKA)
target_compile_definitions(unit_support PUBLIC FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Debian's interpreter has the packages that the tests install. Under qemu, its many starts would
# take minutes.
if(TARGET python_package AND NOT CMAKE_CROSSCOMPILING)
  add_dependencies(test_runtime python_package)
  target_compile_definitions(test_runtime PRIVATE PYTHON="/usr/bin/python3"
                             PYTHON_PACKAGES="${PROJECT_BINARY_DIR}/python")
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/scheduler/CMakeLists.txt)
  add_subdirectory(scheduler)
endif()
