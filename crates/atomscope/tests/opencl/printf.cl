TEST(formats, 1, 1, 1) {
    int zero = data[0];
    EXPECT(printf("plain 100%%\n") == 0);
    printf("%d %5.2f %s %c %lu %hhd %hu %#x\n", zero - 1, 2.5f, "text", 'c', ULONG_MAX, 200 + zero, -1, 255);
    printf("%v4hhd|%2v2hu|%.1v3hlf|%v2lx|%v2le|%.2v2hf\n", (char4)(-1, 2, 3, 4), (ushort2)(1, 65535),
           (float3)(1, 2, 3.5f), (ulong2)(1UL << 40, 15), (double2)(0.5, 100), (half2)(0.25f, 8));
    printf("%v16hld %v16hld %v4hld end\n", (int16)1, (int16)2, (int4)3);
    printf(zero ? "no %d\n" : "chosen %d\n", 7);
}
