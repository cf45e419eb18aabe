# What a release links in, so that the program is one file that needs only glibc and rdma-core.
# scripts/release offers the other libraries only as static archives.

# Outside a release this is only compiled and linted.
add_library(no_udev OBJECT EXCLUDE_FROM_ALL packaging/no_udev.cpp)

if(RDMABENCH_BUNDLE)
  set(fmt_library fmt::fmt-header-only)
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--as-needed)
  # Unlike shared libraries, archives do not bring what they need.
  add_library(no_udev_archive STATIC $<TARGET_OBJECTS:no_udev>)
  set_target_properties(no_udev_archive PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(PkgConfig::hwloc INTERFACE no_udev_archive)
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -pthread -ldl")
else()
  set(fmt_library fmt::fmt)
endif()
