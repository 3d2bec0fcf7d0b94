// launch: 4 32 128
kernel void test(global int *a, global int *b) {
    b[0] += 1;
}
