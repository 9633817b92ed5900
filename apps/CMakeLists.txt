# Each app is built twice from the public header alone: into the programs, and as apps/NAME.so.
set(names wc index grep sort sum uniq top join dedup shuffle select group aggregate)
set(grep_libraries PkgConfig::PCRE2)
set(select_libraries PkgConfig::PCRE2)
set(dedup_libraries PkgConfig::UTF8PROC)
set(aggregate_libraries m)

add_library(builtin_apps STATIC)
target_include_directories(builtin_apps PUBLIC ${PROJECT_SOURCE_DIR}/include)
foreach(name IN LISTS names)
  target_sources(builtin_apps PRIVATE ${name}.c)
  target_link_libraries(builtin_apps PRIVATE ${${name}_libraries})
  string(APPEND visits "visit(${name}) ")

  add_library(app_${name} MODULE ${name}.c)
  target_include_directories(app_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(app_${name} PRIVATE ${${name}_libraries})
  set_target_properties(app_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  install(TARGETS app_${name} DESTINATION ${plugin_folder})
  set_source_files_properties(${name}.c PROPERTIES COMPILE_DEFINITIONS
    "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,builtin_apps>:MR_APP_SYMBOL=mr_app_${name}>")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/runtime/builtin_list.h
     CONTENT "#define MR_FOR_EACH_BUILTIN(visit) ${visits}\n")
