# A user's project, which builds one of the installed examples in ${EXAMPLES}.
cmake_minimum_required(VERSION 3.19)
project(user C)

foreach(unsuitable 99 0.0.1...<0.1)
    find_package(sortd ${unsuitable} QUIET)
    if(sortd_FOUND)
        message(FATAL_ERROR "sortd ${sortd_VERSION} was taken for ${unsuitable}")
    endif()
endforeach()
find_package(sortd 0.1...<99 REQUIRED)
find_package(sortd 0.2 REQUIRED)

add_executable(one-call "${EXAMPLES}/one-call.c")
target_link_libraries(one-call PRIVATE sortd::sortd)
