include(CMakeFindDependencyMacro)
find_dependency(hwy 1.0.3)

include(${CMAKE_CURRENT_LIST_DIR}/telescope-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/telescope-add-model.cmake)
