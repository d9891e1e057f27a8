# The target `benchmark`: the baselines and the models that run.py times.
set(TELESCOPE_BASELINE_FLAGS -march=native CACHE STRING "Lets the scalar baselines use all of this processor")

add_executable(yardstick EXCLUDE_FROM_ALL yardstick.cpp)
target_compile_features(yardstick PRIVATE cxx_std_20)
target_compile_options(yardstick PRIVATE -O3 ${TELESCOPE_BASELINE_FLAGS})

add_executable(instant_solver EXCLUDE_FROM_ALL instant_solver.cpp)

telescope_add_model(user_gbm user_gbm.cpp)
telescope_add_model(user_plugin PLUGIN user_gbm.cpp)
set_target_properties(user_gbm user_plugin PROPERTIES EXCLUDE_FROM_ALL ON)

add_executable(plain_contracts EXCLUDE_FROM_ALL plain_contracts.cpp)
target_link_libraries(plain_contracts PRIVATE telescope_models)
target_compile_options(plain_contracts PRIVATE -O3 ${TELESCOPE_BASELINE_FLAGS})
target_compile_definitions(plain_contracts PRIVATE HWY_COMPILE_ONLY_STATIC)

add_custom_target(benchmark DEPENDS telescope_program yardstick instant_solver user_gbm user_plugin plain_contracts)

find_library(QUANTLIB_LIBRARY QuantLib)
if(QUANTLIB_LIBRARY)
  add_executable(quantlib EXCLUDE_FROM_ALL quantlib.cpp)
  target_compile_features(quantlib PRIVATE cxx_std_17)
  target_link_libraries(quantlib PRIVATE ${QUANTLIB_LIBRARY} nlohmann_json::nlohmann_json)
  add_dependencies(benchmark quantlib)
endif()
