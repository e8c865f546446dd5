"""Adds two arrays five times with PyOpenCL."""

import numpy
import pyopencl

SOURCE = "kernel void add(global int *x, global int *y) { x[get_global_id(0)] += y[0]; }"


def step(queue, kernel, x, y):
    kernel(queue, (1000,), None, x, y)  # the launch


def main():
    context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
    queue = pyopencl.CommandQueue(context)
    kernel = pyopencl.Program(context, SOURCE).build(cache_dir=False).add
    values = numpy.ones(1000, numpy.int32)
    x, y = (pyopencl.Buffer(context, 0, values.nbytes) for _ in range(2))
    pyopencl.enqueue_copy(queue, x, values)
    pyopencl.enqueue_copy(queue, y, values)
    for _ in range(5):
        step(queue, kernel, x, y)  # the step
    pyopencl.enqueue_copy(queue, values, x)
    print(values.sum(), queue.properties)


main()
