"""workers.py PLUG-IN METHOD WAY: three multiprocessing workers, which run 10, 20 and 30 kernels."""

import ctypes
import multiprocessing
import sys

plug_in, method, way = sys.argv[1:]


def run(kernels):
    work = ctypes.CDLL(plug_in)
    work.work_open()
    work.work_launch(ctypes.c_long(kernels))  # line: launch
    work.work_wait()


def run_together(kernels):
    """A pool could give two of the tasks to one worker."""
    barrier.wait()
    run(kernels)


def keep(value):
    global barrier
    barrier = value


if __name__ == "__main__":
    context = multiprocessing.get_context(method)
    tasks = (10, 20, 30)
    if way == "pool":
        # Leaving the block ends the workers with SIGTERM.
        with context.Pool(3, keep, (context.Barrier(3),)) as pool:
            pool.map(run_together, tasks, chunksize=1)
    else:
        workers = [context.Process(target=run, args=(kernels,)) for kernels in tasks]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        assert [worker.exitcode for worker in workers] == [0, 0, 0]
    run(1)
    print("done")
