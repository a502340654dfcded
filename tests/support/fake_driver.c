/* This stands in for NVIDIA's libcuda.so.1, with the version and the one GPU that the environment names. */

#include <stdio.h>
#include <stdlib.h>

static int setting(char const* name) { return atoi(getenv(name)); }

int cuDriverGetVersion(int* version) { return *version = setting("FAKE_VERSION"), 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int number) { return *device = number, 0; }
int cuDeviceGetName(char* name, int size, int device) { return snprintf(name, size, "Fake %d", device), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = (size_t)80 << 30, 0; }
int cuGetErrorString(int status, char const** words) { return *words = "no CUDA-capable device is detected", 0; }

/* It leaves a file, to show that it has been started. */
int cuInit(unsigned flags) {
  fclose(fopen("started", "w"));
  return setting("FAKE_GPU") == 0 ? 100 : 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return *value = attribute == 75 ? setting("FAKE_GPU") / 10 : setting("FAKE_GPU") % 10, 0;
}
