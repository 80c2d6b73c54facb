# Adds the micro-kernels to the core. Only an instruction set's own folder gets its flags.

function(add_kernels folder)
  file(GLOB sources CONFIGURE_DEPENDS kernels/${folder}/*.c)
  target_sources(pynn PRIVATE ${sources})
  if(NOT PYNN_SANITIZE)
    list(APPEND ARGN -O3)
  elseif(PYNN_FUZZ) # Tracing the comparisons of inner loops is slow, and guides the fuzzer nowhere.
    list(APPEND ARGN -fno-sanitize-coverage=trace-cmp)
  endif()
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

add_kernels(.)
add_kernels(portable)

# The compiler is asked, because the system may be 32-bit on a 64-bit processor.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" PYNN_X86_64)
check_symbol_exists(__aarch64__ "" PYNN_AARCH64)
if(PYNN_X86_64)
  set(avx2 -mavx2 -mfma -mf16c)
  add_kernels(avx2 ${avx2})
  add_kernels(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  include(CheckCSourceCompiles)
  check_c_source_compiles([[int main(void) { __asm__("%{vex%} vpdpbusd %%ymm0, %%ymm0, %%ymm0" :); }]]
                          PYNN_HAS_AVX_VNNI) # It takes binutils 2.36 or Clang 12.
  if(PYNN_HAS_AVX_VNNI)
    add_kernels(avx_vnni ${avx2})
    set_property(SOURCE kernels/backend.c APPEND PROPERTY COMPILE_DEFINITIONS PYNN_HAS_AVX_VNNI)
  endif()
elseif(PYNN_AARCH64)
  add_kernels(neon)
  set(PYNN_NEON_DOT_FLAG -march=armv8.2-a+dotprod+fp16 CACHE STRING "How the compiler spells it")
  add_kernels(neon_dot ${PYNN_NEON_DOT_FLAG})
  add_kernels(neon_i8mm ${PYNN_NEON_DOT_FLAG}+i8mm)
endif()
