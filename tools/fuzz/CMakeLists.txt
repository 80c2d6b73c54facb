# fuzz_tflite, fuzz_onnx and fuzz_armnn: one harness, built for each reader.

foreach(format tflite onnx armnn)
  add_executable(fuzz_${format} target.c mutate.c)
  target_compile_definitions(fuzz_${format} PRIVATE RECOGNIZE=pynn_${format}_recognize)
  target_link_libraries(fuzz_${format} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,pynn>)
  target_link_options(fuzz_${format} PRIVATE -fsanitize=fuzzer)
endforeach()
