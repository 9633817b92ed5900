# The Python package. Its extensions use only the stable ABI of 3.10, so one build serves every later
# Python. They load into the user's interpreter, so they have no sanitizer, and _native links
# only libc.

if(SKBUILD)
  set(need REQUIRED)
endif()
find_package(Python 3.10 QUIET ${need} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(STATUS "No headers of Python 3.10 or later: the Python package is left out")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/millrace)
add_custom_target(python_package)
add_dependencies(python_package millrace)

function(add_extension name)
  add_library(${name} MODULE ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE Py_LIMITED_API=0x030A0000)
  target_compile_options(${name} PRIVATE -fno-sanitize=all -fno-plt)
  target_link_libraries(${name} PRIVATE Python::Module m)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
                        LINK_OPTIONS LINKER:--as-needed SKIP_BUILD_RPATH ON
                        LIBRARY_OUTPUT_DIRECTORY ${package})
  add_dependencies(python_package ${name})
  install(TARGETS ${name} DESTINATION millrace COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

file(GLOB native CONFIGURE_DEPENDS extension/*.c)
if(native)
  add_extension(_native ${native})
endif()

# It runs only as the companion, in a process of its own.
if(NOT MILLRACE_SANITIZE)
  add_extension(_parquet parquet/pyarrow.c)
  target_link_libraries(_parquet PRIVATE parquet_service)
  target_link_options(_parquet PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS millrace DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()

# With links to the sources, PYTHONPATH=build/python gives the package as it is being edited.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/millrace
     millrace/*.py millrace/*.pyi millrace/py.typed)
file(GLOB old_links ${package}/*.py ${package}/*.pyi)
file(REMOVE ${package}/py.typed ${old_links})
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/millrace/${module} ${package}/${module} SYMBOLIC)
endforeach()
