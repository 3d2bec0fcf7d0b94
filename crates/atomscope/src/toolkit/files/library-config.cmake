# atomscope declares this library's functions in its headers, so the runtime is all there is to link.
find_package(hip CONFIG REQUIRED PATHS "${CMAKE_CURRENT_LIST_DIR}/../hip" NO_DEFAULT_PATH)
if(NOT TARGET @TARGET@)
  add_library(@TARGET@ INTERFACE IMPORTED)
  set_target_properties(@TARGET@ PROPERTIES INTERFACE_LINK_LIBRARIES hip::host)
endif()
