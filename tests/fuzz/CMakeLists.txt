file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)

# Any other build gets only their compile commands, for clang-tidy and editors.
if(NOT MILLRACE_SANITIZE MATCHES fuzzer)
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL support.c ${targets})
  target_link_libraries(fuzz_targets PRIVATE engine)
  return()
endif()

target_compile_options(engine PUBLIC -gline-tables-only)

add_library(fuzz_support OBJECT support.c)
target_link_libraries(fuzz_support PUBLIC engine)
add_custom_target(fuzzers)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
target_link_options(fuzz_frames PRIVATE LINKER:--wrap=mr_now_ms)
target_link_options(fuzz_streaming PRIVATE LINKER:--wrap=stat,--wrap=lstat,--wrap=access,--wrap=glob)
