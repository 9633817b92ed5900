include("${CMAKE_CURRENT_LIST_DIR}/millraceTargets.cmake")
