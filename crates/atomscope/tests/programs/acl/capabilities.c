// Checks the queries' errors, then prints the host and peer masks of every number. Needs two devices.
#include "expect.h"

enum { NUMBERS = 45 };

int main(void) {
    aclrtAtomicOperation all[NUMBERS], bad[] = {ACL_RT_ATOMIC_OPERATION_DMA_ADD, (aclrtAtomicOperation)NUMBERS};
    uint32_t host[NUMBERS], peer[NUMBERS];
    for (int number = 0; number < NUMBERS; number++) all[number] = number, host[number] = peer[number] = 7;

    FAILS(107000, aclrtDeviceGetHostAtomicCapabilities(NULL, all, 1, 9));
    FAILS(107000, aclrtDeviceGetHostAtomicCapabilities(host, NULL, 1, 0));
    FAILS(107000, aclrtDeviceGetP2PAtomicCapabilities(peer, all, 0, 0, 0));
    FAILS(107001, aclrtDeviceGetP2PAtomicCapabilities(peer, bad, 2, 1, 1));
    FAILS(107001, aclrtDeviceGetP2PAtomicCapabilities(peer, all, 1, 0, 2));
    FAILS(107001, aclrtDeviceGetHostAtomicCapabilities(host, bad, 2, -1));
    FAILS(107000, aclrtDeviceGetHostAtomicCapabilities(host, bad, 2, 0));
    bad[1] = (aclrtAtomicOperation)-1;
    FAILS(107000, aclrtDeviceGetP2PAtomicCapabilities(peer, bad, 2, 0, 1));
    REQUIRE(host[0] == 7 && peer[0] == 7);

    OK(aclrtDeviceGetHostAtomicCapabilities(host, all, NUMBERS, 1));
    OK(aclrtDeviceGetP2PAtomicCapabilities(peer, all, NUMBERS, 1, 0));
    printf("%s\n", aclrtGetSocName());
    for (int number = 0; number < NUMBERS; number++) printf("%d %u %u\n", number, host[number], peer[number]);
}
