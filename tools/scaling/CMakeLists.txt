# The optional target `simulate`, where SimGrid is installed. smpirun loads it and calls its main.
find_library(SIMGRID_LIBRARY simgrid)
find_path(SMPI_INCLUDE_DIR smpi.h PATH_SUFFIXES smpi)
if(SIMGRID_LIBRARY AND SMPI_INCLUDE_DIR)
  add_library(simulate MODULE EXCLUDE_FROM_ALL simulate.cpp)
  target_include_directories(simulate PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(simulate SYSTEM PRIVATE ${SMPI_INCLUDE_DIR})
  target_link_libraries(simulate PRIVATE ${SIMGRID_LIBRARY} telescope::telescope fmt::fmt)
endif()
