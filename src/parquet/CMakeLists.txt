# The companion program. Its C is also in the engine, which shares the messages and the types with it.
# A header here would hide any of the library's that had its name, such as parquet/schema.h.

file(STRINGS package.txt package)
string(REPLACE = - package ${package})
set(cache $ENV{XDG_CACHE_HOME})
if(NOT cache)
  set(cache $ENV{HOME}/.cache)
endif()
set(MILLRACE_PARQUET_PREFIX "" CACHE PATH "Where libparquet is, if not where `make parquet` puts it")
set(prefix ${MILLRACE_PARQUET_PREFIX})
if(NOT prefix AND EXISTS ${cache}/millrace/tools/${package}/.installed)
  set(prefix ${cache}/millrace/tools/${package})
endif()

# All of the companion but its backend. It needs only libc and libprotobuf-c.
file(GLOB service CONFIGURE_DEPENDS *.c)
list(FILTER service EXCLUDE REGEX "main\\.c$")
add_library(parquet_service STATIC EXCLUDE_FROM_ALL ${service} ../base/buffer.c ../base/error.c
            ../base/machine_fault.c ../base/memory.c ../base/shortest.cpp ${generated}/job/input.pb-c.c)
add_dependencies(parquet_service messages)
set_source_files_properties(${generated}/job/input.pb-c.c PROPERTIES GENERATED ON)
set_target_properties(parquet_service PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(parquet_service PUBLIC .. ${generated} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(parquet_service PUBLIC _GNU_SOURCE)
target_link_libraries(parquet_service PUBLIC protobuf-c m)

if(NOT EXISTS ${prefix}/include/parquet)
  return()
endif()
file(GLOB shim CONFIGURE_DEPENDS *.cpp)
add_executable(millrace-parquet main.c ${shim})
target_include_directories(millrace-parquet SYSTEM PRIVATE ${prefix}/include)
# The library needs the C++ runtime that came with it, which is newer than the system's.
target_link_libraries(millrace-parquet PRIVATE parquet_service ${prefix}/lib/libparquet.so
                      ${prefix}/lib/libarrow.so ${prefix}/lib/libstdc++.so.6)
target_link_options(millrace-parquet PRIVATE LINKER:--allow-shlib-undefined)
set_target_properties(millrace-parquet PROPERTIES CXX_STANDARD 20 INSTALL_RPATH ${prefix}/lib)
# A package for other machines cannot point into this user's cache, so it leaves this component out.
install(TARGETS millrace-parquet DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/millrace COMPONENT parquet
        EXCLUDE_FROM_ALL)
