file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)

# Any other build gets only their compile commands, for clang-tidy and editors.
if(NOT MILLRACE_SANITIZE MATCHES fuzzer)
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL support.c ${targets})
  target_link_libraries(fuzz_targets PRIVATE engine)
  return()
endif()

# To save time, this build's engine lacks what no target reaches. So it cannot run a job, and only
# the target `fuzzers` links.
get_target_property(sources engine SOURCES)
foreach(unreached "(cli|session|task|worker)/[^/]*" "compat/lab" "rpc/(gate|secret|tcp)"
        "coordinator/server" "watch/(display|logs|page_server|report)")
  list(FILTER sources EXCLUDE REGEX "/src/${unreached}\\.c$")
endforeach()
set_target_properties(engine PROPERTIES SOURCES "${sources}")
set_target_properties(builtin_apps PROPERTIES SOURCES wc.c)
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
