cmake_minimum_required(VERSION 3.26)
project(pynn VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang" OR CMAKE_C_COMPILER_FRONTEND_VARIANT STREQUAL "MSVC")
  message(FATAL_ERROR
    "pynn needs Clang or GCC, for their vector extensions and C11 atomics; CMake found "
    "${CMAKE_C_COMPILER}. On Windows, install LLVM (winget install LLVM.LLVM) beside Visual "
    "Studio's Build Tools, set CC=clang and CMAKE_GENERATOR=Ninja, and build again.")
endif()

option(PYNN_PYTHON "Build the Python extension" OFF)
option(PYNN_TESTS "Build the C tests" OFF)
option(PYNN_FUZZ "Build the libFuzzer targets; needs Clang, and PYNN_SANITIZE with fuzzer-no-link" OFF)
option(PYNN_WERROR "Treat warnings as errors" OFF)
set(PYNN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# A contracted multiply-add rounds differently on each CPU, which would change integer results.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers)
if(PYNN_WERROR)
  add_compile_options(-Werror)
endif()
if(PYNN_SANITIZE)
  add_compile_options(-fsanitize=${PYNN_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer)
  add_compile_definitions(PYNN_SANITIZED)
  add_link_options(-fsanitize=${PYNN_SANITIZE})
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS base/*.c tensor/*.c graph/*.c layers/*.c
     operators/*.c rewrite/*.c formats/*.c compiler/*.c runtime/*.c)
if(WIN32)
  list(FILTER core_sources EXCLUDE REGEX "/base/os/posix/")
else()
  list(FILTER core_sources EXCLUDE REGEX "/base/os/windows/")
endif()
add_library(pynn STATIC ${core_sources})
include(kernels/kernels.cmake)
target_include_directories(pynn PUBLIC include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pynn PRIVATE PYNN_VERSION="${PROJECT_VERSION}")
if(WIN32)
  target_compile_definitions(pynn PUBLIC WIN32_LEAN_AND_MEAN NOMINMAX _CRT_SECURE_NO_WARNINGS)
else()
  find_package(Threads REQUIRED)
  target_compile_definitions(pynn PUBLIC _GNU_SOURCE)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    target_compile_definitions(pynn PUBLIC _FILE_OFFSET_BITS=64)
  endif()
  target_link_libraries(pynn PUBLIC Threads::Threads m)
endif()

if(PYNN_PYTHON)
  include(python/python.cmake)
endif()

if(PYNN_TESTS)
  enable_testing()
  add_subdirectory(../tests/c tests)
endif()

if(PYNN_FUZZ)
  add_subdirectory(../tools/fuzz fuzz)
endif()
