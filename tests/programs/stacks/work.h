/* The least OpenCL work that has a call path, for C and for any Python's ctypes. */
#pragma once

/* Fills a buffer and waits. It takes an argument so that a caller can compute one on its line. */
void issue_work(int ignored);

/* Puts native frames between two Python frames. */
void call_back(void (*callback)(void));
