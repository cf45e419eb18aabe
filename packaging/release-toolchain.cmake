# The toolchain file of scripts/release, which sets these variables.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES RELEASE_ARCHITECTURE RELEASE_COMPILERS RELEASE_LIBRARIES)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${RELEASE_ARCHITECTURE})
set(libraries ${RELEASE_LIBRARIES})
set(triplet ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)

set(CMAKE_CXX_COMPILER ${RELEASE_COMPILERS}/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)
set(CMAKE_LIBRARY_ARCHITECTURE ${triplet})
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${libraries}/usr/include/${triplet})
set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)
set(CMAKE_FIND_ROOT_PATH ${libraries})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${libraries})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/usr/lib/${triplet}/pkgconfig)
set(ENV{PKG_CONFIG_ALLOW_SYSTEM_CFLAGS} 1)
set(ENV{PKG_CONFIG_ALLOW_SYSTEM_LIBS} 1)

# What libibverbs itself needs is the node's business. No path of this machine may stay behind, and
# GCC's built-in specs lack the search path that conda-forge's add.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--allow-shlib-undefined -specs=builtin.specs")
set(CMAKE_SKIP_RPATH ON)
set(CMAKE_CXX_FLAGS_INIT "-ffile-prefix-map=${libraries}= -ffile-prefix-map=${RELEASE_COMPILERS}=")

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR}-static -L ${libraries})
endif()
