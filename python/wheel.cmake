# For a build by pip, which may run in a conda environment.
#
# CMake would find some libraries there and the rest in the system, and the two do not mix: conda's
# need a newer C++ runtime and OpenSSL than the system's compiler links. So an environment is
# searched only if the compiler is its own, or if CMAKE_PREFIX_PATH names it.

string(REPLACE : ";" programs "$ENV{PATH}")
string(REPLACE : ";" asked "$ENV{CMAKE_PREFIX_PATH}")
list(TRANSFORM programs REPLACE "/bin/?$" "")
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
foreach(prefix IN LISTS programs ITEMS $ENV{CONDA_PREFIX} ${cmake_folder}/..)
  cmake_path(NORMAL_PATH prefix)
  string(REGEX REPLACE "/$" "" prefix "${prefix}")
  cmake_path(IS_PREFIX prefix ${CMAKE_C_COMPILER} has_compiler)
  if(EXISTS "${prefix}/conda-meta" AND NOT has_compiler AND NOT prefix IN_LIST asked
     AND NOT prefix IN_LIST CMAKE_PREFIX_PATH)
    list(APPEND CMAKE_IGNORE_PREFIX_PATH ${prefix})
    list(APPEND CMAKE_IGNORE_PATH ${prefix} ${prefix}/bin ${prefix}/include ${prefix}/lib)
  endif()
endforeach()

# Only libraries outside the system's folders give a RUNPATH.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
