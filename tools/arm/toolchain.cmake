# Cross-builds for AArch64 Linux with Debian's compiler. ARM_ROOT is what fetch_root.sh made.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
endif()
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu) # for clang

# Debian's pyconfig.h includes the real one from the architecture's folder.
set(Python_INCLUDE_DIR ${ARM_ROOT}/usr/include/python3.11)
set(CMAKE_C_FLAGS_INIT "-idirafter ${ARM_ROOT}/usr/include")
