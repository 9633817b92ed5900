cmake_minimum_required(VERSION 3.20)
project(millrace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "MapReduce engine for one machine or a cluster")

option(BUILD_TESTING "Build the unit tests, if cmocka is found" ON)
option(MILLRACE_WERROR "Treat warnings as errors" OFF)
set(MILLRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions stay on, and `perf` and `gdb` work on what users run.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
if(SKBUILD)
  set(CMAKE_C_FLAGS_RELEASE -O2) # A wheel is stripped.
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -g")
set(CMAKE_CXX_FLAGS_RELEASE ${CMAKE_C_FLAGS_RELEASE})
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO ${CMAKE_C_FLAGS_RELWITHDEBINFO})
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wvla
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    -Wno-unused-parameter -Wno-missing-field-initializers)
if(MILLRACE_WERROR)
  add_compile_options(-Werror)
endif()
if(MILLRACE_SANITIZE)
  add_compile_options(-fsanitize=${MILLRACE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MILLRACE_SANITIZE})
endif()

if(SKBUILD)
  include(python/wheel.cmake)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  libevent_core libevent_extra libprotobuf-c libisal libxxhash libutf8proc sqlite3 jansson
                  libzstd liblz4 libbrotlidec zlib liblzma openssl expat gmp)
find_package(BZip2 REQUIRED)
find_package(simdjson REQUIRED)
# Only its header is needed here: the library is loaded when a job first uses S3.
pkg_check_modules(CURL REQUIRED libcurl)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
add_link_options(LINKER:--as-needed)

include(GNUInstallDirs)
set(plugin_folder ${CMAKE_INSTALL_LIBDIR}/millrace)

add_subdirectory(apps)
add_subdirectory(src)
add_subdirectory(python)
add_subdirectory(packaging)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(BUILD_TESTING AND CMOCKA_FOUND)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(BUILD_TESTING)
  add_subdirectory(tests/fuzz)
endif()
