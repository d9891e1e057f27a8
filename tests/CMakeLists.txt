# The target `tests` builds all that tools/test.sh runs.
add_custom_target(tests DEPENDS telescope_program)

telescope_add_model(faulty_models end_to_end/faulty_models.cpp)
add_library(outdated_plugin MODULE end_to_end/outdated_plugin.cpp)
set_target_properties(faulty_models outdated_plugin PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(tests faulty_models outdated_plugin)

find_package(GTest)
if(GTest_FOUND)
  file(GLOB unit_sources CONFIGURE_DEPENDS */*_test.cpp)
  add_executable(unit_tests EXCLUDE_FROM_ALL ${unit_sources})
  target_include_directories(unit_tests PRIVATE .)
  target_include_directories(unit_tests SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
  target_link_libraries(unit_tests PRIVATE telescope_models GTest::gtest_main)
  add_dependencies(tests unit_tests)

  add_test(NAME unit COMMAND unit_tests)
  foreach(vectors avx2 none)
    add_test(NAME unit-${vectors} COMMAND unit_tests --gtest_filter=Stream.*:Lanes.*:Statistics.*:Variates.*:Sobol.*)
    set_tests_properties(unit-${vectors} PROPERTIES ENVIRONMENT TELESCOPE_VECTORS=${vectors})
  endforeach()
endif()
