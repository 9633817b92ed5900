set(generated ${PROJECT_BINARY_DIR}/generated)
find_program(PROTOC_C NAMES protoc-c protoc REQUIRED)
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.proto */*/*.proto)
foreach(proto IN LISTS protos)
  string(REPLACE .proto .pb-c stem ${generated}/${proto})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h
                     COMMAND ${PROTOC_C} --c_out=${generated} ${proto}
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                     DEPENDS ${protos})
  list(APPEND messages ${stem}.c ${stem}.h)
endforeach()

add_custom_target(messages DEPENDS ${messages})

file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c */*.cpp)
list(FILTER sources EXCLUDE REGEX "main\\.c$|/src/parquet/[^/]*\\.cpp$")
add_library(engine STATIC ${sources} ${messages})
target_include_directories(engine PUBLIC . ${generated} PRIVATE ${CURL_INCLUDE_DIRS})
target_compile_definitions(engine PUBLIC _GNU_SOURCE MR_VERSION="${PROJECT_VERSION}")
target_link_libraries(engine PUBLIC builtin_apps PkgConfig::LIBRARIES BZip2::BZip2
                      simdjson::simdjson Threads::Threads ${CMAKE_DL_LIBS} m)

file(RELATIVE_PATH bin_to_libexec ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR})
set_source_files_properties(format/parquet/companion.c PROPERTIES
  COMPILE_DEFINITIONS MR_BIN_TO_LIBEXEC="${bin_to_libexec}")
set(public_header ${PROJECT_SOURCE_DIR}/include/millrace.h)
set(first_header ${CMAKE_CURRENT_SOURCE_DIR}/runtime/millrace_abi4.txt)
set_source_files_properties(runtime/compile.c PROPERTIES
  COMPILE_DEFINITIONS "MR_PUBLIC_HEADER=\"${public_header}\";MR_FIRST_HEADER=\"${first_header}\""
  OBJECT_DEPENDS ${public_header})
# The library that commands preload. It runs in any program, so it has no sanitizer.
add_library(hooks MODULE observe/hooks.c observe/notes.c observe/python.c)
target_include_directories(hooks PRIVATE .)
target_compile_definitions(hooks PRIVATE _GNU_SOURCE MR_PRELOADED)
target_compile_options(hooks PRIVATE -fno-sanitize=all -g0)
set_target_properties(hooks PROPERTIES LINK_OPTIONS LINKER:--as-needed SKIP_BUILD_RPATH ON)
target_link_libraries(hooks PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(engine hooks messages)
set(hooks_library ${CMAKE_CURRENT_BINARY_DIR}/libhooks.so)
set_source_files_properties(observe/observer.c PROPERTIES
  COMPILE_DEFINITIONS MR_HOOKS_LIBRARY="${hooks_library}" OBJECT_DEPENDS ${hooks_library})
set(spark_driver ${CMAKE_CURRENT_SOURCE_DIR}/cluster/spark/driver.py)
set_source_files_properties(cluster/spark/bundle.c PROPERTIES
  COMPILE_DEFINITIONS MR_SPARK_DRIVER_SOURCE="${spark_driver}" OBJECT_DEPENDS ${spark_driver})
set(receive_script ${CMAKE_CURRENT_SOURCE_DIR}/cluster/launch/receive.sh)
set_source_files_properties(cluster/launch/program_bundle.c PROPERTIES
  COMPILE_DEFINITIONS MR_RECEIVE_SOURCE="${receive_script}" OBJECT_DEPENDS ${receive_script})
file(GLOB page CONFIGURE_DEPENDS watch/page/*)
set_source_files_properties(watch/page.c PROPERTIES
  COMPILE_DEFINITIONS MR_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/watch/page" OBJECT_DEPENDS "${page}")

add_executable(write_manual cli/manual_main.c)
target_link_libraries(write_manual PRIVATE engine)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_executable(millrace cli/main.c)
target_link_libraries(millrace PRIVATE engine)
foreach(role coordinator worker sequential)
  add_executable(mr${role} compat/lab_main.c)
  target_compile_definitions(mr${role} PRIVATE MR_LAB_PROGRAM=mr_lab_${role})
  target_link_libraries(mr${role} PRIVATE engine)
endforeach()
install(TARGETS millrace EXPORT millrace)
install(TARGETS mrcoordinator mrworker mrsequential)

add_subdirectory(parquet)
