# A project of its own: cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=WHERE_TELESCOPE_IS_INSTALLED
cmake_minimum_required(VERSION 3.22)
project(telescope_examples LANGUAGES CXX)

if(NOT TARGET telescope::telescope)
  find_package(telescope REQUIRED)
endif()
find_package(MPI REQUIRED)

telescope_add_model(cev_barrier cev_barrier.cpp)

telescope_add_model(exchange exchange.cpp)
target_link_libraries(exchange PRIVATE MPI::MPI_CXX)

telescope_add_model(information information.cpp)

telescope_add_model(basket_put PLUGIN basket_put.cpp)

telescope_add_model(merton PLUGIN merton.cpp)
