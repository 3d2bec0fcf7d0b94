// Loads an executable and a compiled object from two files of program binaries, building and saving them
// first if there are none, and counts to 64 with each.
#include "../../opencl/support.h"

const char *const SOURCE = R"(kernel void count(global int *total, int racy) {
    if (racy) *total += 1;
    else atomic_inc(total);
})";

cl_program compiled(cl_program program) {
    OK(clCompileProgram(program, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
    return program;
}

cl_program stored(const char *path, bool is_object) {
    size_t size;
    if (FILE *file = fopen(path, "wbx")) {
        unsigned char *bytes = binary_of(is_object ? compiled(from_source(SOURCE)) : built(from_source(SOURCE)), &size);
        EXPECT(fwrite(bytes, 1, size, file) == size && !fclose(file));
    }
    char *bytes = read_file(path, &size);
    return CREATED(from_binary(bytes, size));
}

int main(int count_of_arguments, char **arguments) {
    start();
    cl_program object = stored(arguments[2], true);
    cl_program programs[] = {built(stored(arguments[1], false)),
                             CREATED(clLinkProgram(context, 0, nullptr, "", 1, &object, nullptr, nullptr, &status))};
    for (cl_program program : programs) {
        cl_mem total = zeroed_ints(1);
        launch(queue, with(kernel_of(program, "count"), total, int(count_of_arguments > 3)), 64);
        printf("%d\n", int_at(total, 0));
    }
}
