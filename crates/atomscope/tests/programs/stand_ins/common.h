// These programs stand for ones that were built with NVIDIA's headers, so they declare what they use themselves.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(...)                                                                                  \
    do {                                                                                              \
        if (!(__VA_ARGS__)) printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1); \
    } while (0)
#define OK(...) REQUIRE((__VA_ARGS__) == 0)

// With zeros after it.
static void *contents_of(const char *path) {
    enum { ROOM = 1 << 16 };
    FILE *file = fopen(path, "rb");
    void *bytes = calloc(ROOM, 1);
    REQUIRE(file && fread(bytes, 1, ROOM, file) < ROOM);
    return bytes;
}

static void in_two_threads(void *(*work)(void *)) {
    pthread_t threads[2];
    for (int index = 0; index < 2; index++) OK(pthread_create(&threads[index], 0, work, 0));
    for (int index = 0; index < 2; index++) OK(pthread_join(threads[index], 0));
}
