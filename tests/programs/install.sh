#!/bin/bash
# Usage: install.sh BUILD_FOLDER EXAMPLES_FOLDER CMAKE CC [FLAG...]. An installation, its use, and `ricci run`.
source "$(dirname "$0")/expect.sh"
build=$1 example=$2/contraction.c cmake=$3 cc=("${@:4}")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
export RICCI_DEVICE=cpu
unset DESTDIR LD_LIBRARY_PATH

# Twice, as in an upgrade; and then it is moved.
for _ in 1 2; do expect 0 "in place of NVIDIA's" "$cmake" --install "$build" --prefix first; done
mv first prefix
ricci=$scratch/prefix/bin/ricci
expect 0 ': right' "$ricci" bench 'ik,kj->ij' '*=9'

if command -v pkg-config >/dev/null; then
  read -ra flags < <(PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig pkg-config --cflags --libs 'ricci >= 0.1')
  expect 0 '' "${cc[@]}" "$example" "${flags[@]}" -o by-pkg-config
  expect 0 ' 2734' ./by-pkg-config
else
  echo 'Skipped with pkg-config: there is none'
fi

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 4.4)
project(User C)
find_package(Ricci 0.1 REQUIRED)
add_executable(by-cmake "$example")
target_link_libraries(by-cmake Ricci::cutensorMg)
END
expect 0 '' "$cmake" -B user -DCMAKE_PREFIX_PATH="$scratch/prefix" -DCMAKE_C_COMPILER="${cc[0]}" -DCMAKE_C_FLAGS="${cc[*]:1}"
expect 0 '' "$cmake" --build user
expect 0 ' 2734' user/by-cmake

# Another maker's library, which a program finds by RPATH, and others by LD_LIBRARY_PATH.
mkdir -p other/lib
echo 'unsigned long cutensorGetVersion(void) { return 20500; }' >other.c
echo 'int printf(const char *, ...); long cutensorGetVersion(void);
      int main(void) { printf("%ld\n", cutensorGetVersion()); }' >version.c
expect 0 '' "${cc[@]}" -shared -fPIC other.c -Wl,-soname,libcutensor.so.2 -o other/lib/libcutensor.so.2
expect 0 '' "${cc[@]}" version.c other/lib/libcutensor.so.2 -Wl,--disable-new-dtags,-rpath,"$scratch/other/lib" -o with-rpath
expect 0 '' "${cc[@]}" version.c other/lib/libcutensor.so.2 -o without-rpath

expect 1 'Nothing was installed' "$cmake" --install "$build" --prefix other
expect 0 '' test "$(find other -not -type d)" = other/lib/libcutensor.so.2
expect 0 20500 ./with-rpath

# A sanitized library would insist on coming after its runtime, and report the shell's leaks.
export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 LD_LIBRARY_PATH=$scratch/other/lib
expect 0 20500 ./without-rpath
expect 0 20801 "$ricci" run ./with-rpath
expect 0 20801 "$ricci" RUN -- sh -c ./without-rpath
expect 0 "$scratch/prefix/lib/libcutensor.so.2" "$ricci" run printenv TENFERRO_CUTENSOR_PATH
expect 0 "$scratch/prefix/lib:$scratch/other/lib" "$ricci" run printenv LD_LIBRARY_PATH
expect 0 "$scratch/prefix/lib/libcutensorMg.so.2" "$ricci" run cat /proc/self/maps
expect 0 '[a b][$HOME][--help]' "$ricci" run printf '[%s]' 'a b' '$HOME' --help
expect 7 '' "$ricci" run sh -c 'exit 7'
expect 0 'Usage: ricci run' "$ricci" run --help
expect 2 'no program' "$ricci" run
expect 127 "cannot run './missing'" "$ricci" run ./missing
expect 126 "cannot run './other.c'" "$ricci" run ./other.c

mv prefix 'with space'
expect 0 20801 'with space/bin/ricci' run ./without-rpath
expect 0 'cannot hold the space' 'with space/bin/ricci' run true
finish
