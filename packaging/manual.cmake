# The man pages, in man/ of this folder's build: prose from man/*.in, and the rest from the code.

set(man ${CMAKE_CURRENT_BINARY_DIR}/man)
string(TIMESTAMP date %Y-%m-%d UTC) # Or SOURCE_DATE_EPOCH.

configure_file(man/millrace.1.in millrace.1.template @ONLY)
add_custom_command(OUTPUT ${man}/man1/millrace.1
                   COMMAND write_manual ${date} < ../../millrace.1.template
                   WORKING_DIRECTORY ${man}/man1
                   DEPENDS write_manual ${CMAKE_CURRENT_BINARY_DIR}/millrace.1.template)
add_custom_target(manual ALL DEPENDS ${man}/man1/millrace.1)

foreach(role coordinator worker sequential)
  configure_file(man/mrcoordinator.1.in ${man}/man1/mr${role}.1 @ONLY)
endforeach()

set(header_path ${PROJECT_SOURCE_DIR}/include/millrace.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header_path})
file(READ ${header_path} header)
string(REPLACE "\\" "\\e" header "${header}")
string(REPLACE "-" "\\-" header "${header}")
configure_file(man/millrace.h.7.in ${man}/man7/millrace.h.7 @ONLY)

install(DIRECTORY ${man}/ TYPE MAN)
