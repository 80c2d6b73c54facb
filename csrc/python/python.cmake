# The extension module pynn._core, on the stable ABI of Python 3.11. Free-threaded Python has none,
# which scikit-build-core tells by an empty SKBUILD_SABI_COMPONENT.

file(GLOB binding_sources CONFIGURE_DEPENDS python/*.c)
if(SKBUILD AND NOT SKBUILD_SABI_COMPONENT)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
  python_add_library(_core MODULE WITH_SOABI ${binding_sources})
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule NumPy)
  python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${binding_sources})
endif()
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE pynn)
install(TARGETS _core DESTINATION pynn)
