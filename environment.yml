# Everything but Random123, which is headers only: see docs/installing.md.
name: telescope
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cmake
  - cxx-compiler
  - eigen
  - fmt
  - gtest
  - hdf5
  - libboost-devel
  - libhwy
  - make
  - nlohmann_json
  - openmpi
