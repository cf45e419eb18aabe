# shellcheck shell=bash disable=SC2034
# What a release is built with, for each architecture. Needs packages.sh and debian.sh.
#
# The compiler is conda-forge's, because it comes with glibc 2.28 to link against. The libraries are
# Debian 11's, whose static archives use nothing newer than that.

compiler_packages=(gxx_impl_linux-{64,aarch64}'=14.3' sysroot_linux-{64,aarch64}'=2.28')
# Linked into the program. Each one's licence goes into the release.
static_libraries=(libsqlite3-dev libsodium-dev libhwloc-dev libboost1.74-dev
  libboost-{iostreams,filesystem,system,regex}1.74-dev)
# Used as headers alone. These are Debian 13's, because Debian 11's are too old.
header_libraries=(libfmt-dev nlohmann-json3-dev libcxxopts-dev libgnuplot-iostream-dev)
# Never bundled: to link against, to run the aarch64 program under QEMU, and to build the tests.
system_libraries=(libibverbs-dev libibverbs1 librdmacm-dev librdmacm1 ibverbs-providers libnl-3-200
  libnl-route-3-200 libnl-3-dev libnl-route-3-dev libc6 libgcc-s1 libgtest-dev libgmock-dev)

debian_architecture() { case $1 in x86_64) echo amd64 ;; aarch64) echo arm64 ;; esac }

unpack_release_libraries() {
  unpack_debian_packages bullseye "$1" "${static_libraries[@]}" "${system_libraries[@]}"
  unpack_debian_packages trixie "$1" "${header_libraries[@]}" libfmt10
  # The emulator needs newer headers for the kernel's RDMA interface than the compiler comes with.
  mkdir kernel
  (cd kernel && unpack_debian_packages bookworm "$1" linux-libc-dev)
  cp -r kernel/usr/include/rdma usr/include
  # These links lead to shared libraries that are not here, so the linker takes the archives.
  find usr/lib -name '*.so' -xtype l -delete
}

# release_toolchain ARCHITECTURE: sets $compilers and $libraries to their directories.
release_toolchain() {
  local prefix
  conda_environment compilers "${compiler_packages[@]}"
  compilers=$prefix
  libraries=$(cache_entry "libraries-$1" "${static_libraries[@]}" "${header_libraries[@]}" \
    "${system_libraries[@]}" "$(declare -f unpack_release_libraries)")
  make_once "$libraries" unpack_release_libraries "$(debian_architecture "$1")"
}
