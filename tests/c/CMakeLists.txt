# Each test_*.c below this folder is one program and one CTest test.

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC ROOT_FOLDER="${PROJECT_SOURCE_DIR}/..")
target_link_libraries(test_support PUBLIC pynn)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS test_*.c)
if(WIN32)
  list(FILTER test_sources EXCLUDE REGEX "test_cgroup") # Control groups are Linux's.
endif()
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(digest digest.c)
target_link_libraries(digest PRIVATE test_support)

add_executable(classify ../../docs/examples/classify.c)
target_link_libraries(classify PRIVATE pynn)
add_test(NAME classify COMMAND classify ${PROJECT_SOURCE_DIR}/../pynn/_demo/digits_int8.tflite)
