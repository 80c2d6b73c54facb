# Cross-builds with the Clang in PyPI's ziglang, which brings every system's headers and C library.
# The environment gives ZIG, the program, and ZIG_TARGET, such as x86_64-windows-gnu.

set(CMAKE_C_COMPILER $ENV{ZIG} cc -target $ENV{ZIG_TARGET})
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
set(CMAKE_C_FLAGS_INIT -g0)
set(PYNN_NEON_DOT_FLAG -mcpu=generic+v8_2a+dotprod+fullfp16 CACHE STRING "In Zig's spelling")
set(CMAKE_C_LINKER_DEPFILE_SUPPORTED OFF)

if($ENV{ZIG_TARGET} MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
elseif($ENV{ZIG_TARGET} MATCHES macos)
  set(CMAKE_SYSTEM_NAME Darwin)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()
