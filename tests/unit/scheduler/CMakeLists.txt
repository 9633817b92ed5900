add_library(simulator STATIC
            agenda.c checks.c coordinator.c faults.c machines.c meter.c scenarios.c sim.c
            words.c)
target_link_libraries(simulator PUBLIC engine)

add_executable(simulate simulate.c)
target_link_libraries(simulate PRIVATE simulator)
add_test(NAME scheduler_simulation COMMAND simulate 1-2000)

add_executable(crowd ${PROJECT_SOURCE_DIR}/bench/scale/crowd.c)
target_link_libraries(crowd PRIVATE engine)

foreach(topic backups failures network outputs)
  add_executable(test_scheduler_${topic} test_${topic}.c script.c)
  target_link_libraries(test_scheduler_${topic} PRIVATE simulator PkgConfig::CMOCKA)
  add_test(NAME scheduler_${topic} COMMAND test_scheduler_${topic})
endforeach()
