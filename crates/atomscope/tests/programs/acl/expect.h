#pragma once
#include <acl/acl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(...)                                                                                       \
    do {                                                                                                   \
        if (!(__VA_ARGS__)) printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1);      \
    } while (0)
#define OK(...) REQUIRE((__VA_ARGS__) == ACL_SUCCESS)
// The error is also the thread's last, once.
#define FAILS(error, ...)                                                                                  \
    REQUIRE((__VA_ARGS__) == error && aclrtGetLastError(ACL_RT_THREAD_LEVEL) == error &&                   \
            aclrtGetLastError(ACL_RT_THREAD_LEVEL) == ACL_SUCCESS)
