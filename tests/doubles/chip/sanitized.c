/* Preloaded, it looks like both a sanitizer's runtime and CUPTI's libnvperf_host.so. */
const char __interceptor_dlopen = 0;
