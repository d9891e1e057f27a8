# A vector kernel must inline all that it calls, and Clang's `flatten` goes only one call deep.
set(TELESCOPE_KERNEL_OPTIONS "$<$<AND:$<CXX_COMPILER_ID:Clang>,$<NOT:$<CONFIG:Debug>>>:-mllvm;-inline-threshold=20000>"
    CACHE INTERNAL "")

# telescope_add_model(NAME [PLUGIN | STATIC] SOURCE...)
#
# Builds models at full vector speed for AVX-512, AVX2 and the baseline, to be chosen at run time. NAME is a
# program, or with PLUGIN a shared library for `telescope run plugin`, or with STATIC a library to link.
function(telescope_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 model "PLUGIN;STATIC" "" "")
  if(model_PLUGIN)
    add_library(${name} MODULE ${model_UNPARSED_ARGUMENTS})
    set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  elseif(model_STATIC)
    add_library(${name} STATIC ${model_UNPARSED_ARGUMENTS})
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  else()
    add_executable(${name} ${model_UNPARSED_ARGUMENTS})
  endif()
  target_link_libraries(${name} PUBLIC telescope::telescope)
  # A project that sets no build type would otherwise get no optimisation.
  target_compile_options(${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3> -fno-math-errno)
  target_compile_options(${name} PRIVATE ${TELESCOPE_KERNEL_OPTIONS})
endfunction()
