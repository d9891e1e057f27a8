find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)

pybind11_add_module(_core NO_EXTRAS core.cpp callee.cpp process.cpp python_model.cpp python_nest.cpp random.cpp)
target_link_libraries(_core PRIVATE telescope_models nlohmann_json::nlohmann_json)
target_compile_definitions(_core PRIVATE TELESCOPE_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core telescope LIBRARY DESTINATION telescope COMPONENT python NAMELINK_SKIP)
