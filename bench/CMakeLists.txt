file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(rdmabench ${cli_sources})
target_include_directories(rdmabench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(rdmabench PRIVATE CXXOPTS_NO_REGEX)
target_link_libraries(rdmabench PRIVATE core_workflow cxxopts::cxxopts)
precompile_for_sanitizers(rdmabench REUSE_FROM core_base)

# The man page and the completion follow each link, so that building the program is enough to
# install it.
if(NOT RDMABENCH_SANITIZE)
  set(packaging ${PROJECT_SOURCE_DIR}/packaging)
  set_property(TARGET rdmabench PROPERTY LINK_DEPENDS ${packaging}/describe ${packaging}/completion.bash)
  add_custom_command(TARGET rdmabench POST_BUILD VERBATIM
                     COMMAND ${packaging}/describe ${PROJECT_BINARY_DIR}/share
                             ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:rdmabench>)
endif()

if(RDMABENCH_TESTS)
  file(GLOB emulator_sources CONFIGURE_DEPENDS mlx5_emulator/*.cpp)
  add_library(mlx5_emulator SHARED ${emulator_sources})
  set_target_properties(mlx5_emulator PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(mlx5_emulator SYSTEM PRIVATE ${rdma_INCLUDE_DIRS})
  target_link_libraries(mlx5_emulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endif()

if(RDMABENCH_TESTS AND NOT CMAKE_CROSSCOMPILING)
  find_package(benchmark REQUIRED)
  file(GLOB micro_sources CONFIGURE_DEPENDS micro/*.cpp)
  add_executable(micro ${micro_sources})
  # The emulator comes before libibverbs and the C library, as if it were preloaded.
  target_link_libraries(micro PRIVATE -Wl,--no-as-needed mlx5_emulator core_scenario core_traffic
                                      core_workflow benchmark::benchmark_main)
  target_include_directories(micro PRIVATE ${PROJECT_SOURCE_DIR}/tests) # for the made-up results
  set_target_properties(micro PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
