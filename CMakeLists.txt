cmake_minimum_required(VERSION 3.22)
project(telescope VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(TELESCOPE_PYTHON "Build the Python package's extension; pip sets this" OFF)
option(TELESCOPE_TESTS "Add the target `tests`" ${PROJECT_IS_TOP_LEVEL})

# The Python package compiles the same library again.
find_program(TELESCOPE_CCACHE ccache)
if(TELESCOPE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${TELESCOPE_CCACHE})
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(hwy 1.0.3 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

include(GNUInstallDirs)
include(cmake/telescope-add-model.cmake)
# Highway's headers are all that is used, and its library takes milliseconds to load.
add_link_options(LINKER:--as-needed)
# GCC 12 raises -Wrestrict inside std::string.
add_compile_options(-Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "src/(models/[^/]*|cli/main\\.cpp)$")
add_library(telescope SHARED ${library_sources})
add_library(telescope::telescope ALIAS telescope)
set_target_properties(telescope PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(telescope PUBLIC cxx_std_20)
# A fused multiply-add that only some instruction sets got would change the bits between them.
target_compile_options(telescope PUBLIC -ffp-contract=off -Wno-psabi
                                 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
file(GLOB kernel_sources src/random/*.cpp src/reduction/*.cpp src/stats/*.cpp src/stopping/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS "${TELESCOPE_KERNEL_OPTIONS}")
target_compile_definitions(telescope PRIVATE TELESCOPE_VERSION="${PROJECT_VERSION}")
target_include_directories(telescope PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
                                     PRIVATE src)
target_include_directories(telescope SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(telescope PUBLIC hwy::hwy
                                PRIVATE MPI::MPI_CXX Threads::Threads HDF5::HDF5 Boost::program_options fmt::fmt
                                        Eigen3::Eigen nlohmann_json::nlohmann_json)

file(GLOB model_sources CONFIGURE_DEPENDS src/models/*.cpp)
telescope_add_model(telescope_models STATIC ${model_sources})
target_include_directories(telescope_models PUBLIC src)
target_link_libraries(telescope_models PUBLIC fmt::fmt PRIVATE Boost::headers Eigen3::Eigen ${CMAKE_DL_LIBS})

add_executable(telescope_program src/cli/main.cpp)
target_link_libraries(telescope_program PRIVATE telescope_models)
set_target_properties(telescope_program PROPERTIES OUTPUT_NAME telescope)

include(cmake/install.cmake)
if(TELESCOPE_PYTHON)
  add_subdirectory(tools/python)
endif()

if(TELESCOPE_TESTS)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
  add_subdirectory(tools/benchmark)
  add_subdirectory(tools/scaling)
  enable_testing()
  add_subdirectory(tests)
endif()
