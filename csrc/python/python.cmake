# The extension module pynn._core, on the stable ABI of Python 3.11.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule NumPy)
file(GLOB binding_sources CONFIGURE_DEPENDS python/*.c)
python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${binding_sources})
target_include_directories(_core SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE pynn)
install(TARGETS _core DESTINATION pynn)
