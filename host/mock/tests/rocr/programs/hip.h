// The part of HIP that the test programs use. The runtimes' packages have no headers, and every handle is a pointer.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, NON_BLOCKING = 1, SIGNAL_MEMORY = 2, WAIT_EQUAL = 1 };

int hipSetDevice(int), hipDeviceSynchronize(void);
int hipMalloc(void **, size_t), hipHostMalloc(void **, size_t, unsigned), hipExtMallocWithFlags(void **, size_t, unsigned);
int hipMemset(void *, int, size_t), hipMemcpyAsync(void *, const void *, size_t, int, void *);
int hipStreamCreate(void **), hipStreamCreateWithFlags(void **, unsigned), hipStreamSynchronize(void *);
int hipStreamWaitEvent(void *, void *, unsigned);
int hipStreamWaitValue64(void *, void *, uint64_t, unsigned, uint64_t), hipStreamWriteValue64(void *, void *, uint64_t, unsigned);
int hipStreamBeginCapture(void *, int), hipStreamEndCapture(void *, void **);
int hipGraphInstantiate(void **, void *, void *, char *, size_t), hipGraphLaunch(void *, void *);
int hipEventCreate(void **), hipEventRecord(void *, void *), hipEventSynchronize(void *), hipEventElapsedTime(float *, void *, void *);
int hipModuleLoad(void **, const char *), hipModuleUnload(void *), hipModuleGetFunction(void **, void *, const char *);
int hipModuleLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **);
int hipExtModuleLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, size_t, void *, void **, void **,
                             void *, void *, unsigned);

#define CHECK(call) do { int status = (call); if (status) { fprintf(stderr, "%s: %d\n", #call, status); exit(99); } } while (0)
