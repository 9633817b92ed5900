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
# Our enums name plain numbers.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-enum-float-conversion>)
# Since GCC 15, `{0}` clears only a union's first member. protobuf-c before 1.5.2 starts a oneof so,
# and then reads a wider one.
include(CheckCCompilerFlag)
check_c_compiler_flag(-fzero-init-padding-bits=unions can_clear_whole_unions)
if(can_clear_whole_unions)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-fzero-init-padding-bits=unions>)
endif()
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

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# Each least version has all that we use. A comment names what sets it.
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  libevent_core>=2.1 libevent_extra>=2.1 # event_remove_timer
                  libprotobuf-c>=1.3 # proto3
                  libisal>=2.24 # isal_read_gzip_header
                  libxxhash>=0.8 # XXH3's final values, which are stored
                  sqlite3>=3.16 # pragma_quick_check
                  jansson>=2.14 # json_object_getn
                  libzstd>=1.4 # ZSTD_compressStream2
                  openssl>=3.0 # SSL_OP_IGNORE_UNEXPECTED_EOF
                  gmp>=6.2 # gmp.pc
                  libutf8proc>=2.0 liblz4>=1.8 libbrotlidec>=1.0 zlib>=1.2 liblzma>=5.0 expat>=2.0)
find_package(BZip2 1.0 REQUIRED)
find_package(simdjson REQUIRED) # Given a version, it would refuse the later ones.
if(simdjson_VERSION VERSION_LESS 2.0) # get_active_implementation
  message(FATAL_ERROR "simdjson is ${simdjson_VERSION}; millrace needs 2.0 or later")
endif()
# Only its header is needed here: the library is loaded when a job first uses S3.
pkg_check_modules(CURL REQUIRED libcurl>=7.66) # CURLINFO_RETRY_AFTER
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.34) # PCRE2_MATCH_INVALID_UTF
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
add_link_options(LINKER:--as-needed)

include(GNUInstallDirs)
set(plugin_folder ${CMAKE_INSTALL_LIBDIR}/millrace)

add_subdirectory(apps)
add_subdirectory(src)
add_subdirectory(python)
add_subdirectory(packaging)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka>=1.0)
if(BUILD_TESTING AND CMOCKA_FOUND)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(BUILD_TESTING)
  add_subdirectory(tests/fuzz)
endif()
