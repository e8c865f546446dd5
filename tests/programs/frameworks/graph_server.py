"""A server of worker processes that replay a CUDA graph without a pause, until its input ends."""

import multiprocessing
import sys

WORKERS = 3


def work(ready, must_end):
    import torch

    weights = torch.full((64, 64), 1 / 64, device="cuda")
    request = torch.ones(8, 64, device="cuda")
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        torch.relu(request @ weights)
    torch.cuda.synchronize()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        hidden = request @ weights  # line: product
        answer = torch.relu(hidden)  # line: activation
    ready.wait()
    while not must_end.is_set():
        answer.zero_()
        graph.replay()  # line: replay
        assert abs(answer.sum().item() - answer.numel()) < 1


def main():
    context = multiprocessing.get_context("spawn")
    ready, must_end = context.Barrier(WORKERS + 1), context.Event()
    workers = [context.Process(target=work, args=(ready, must_end)) for _ in range(WORKERS)]
    for worker in workers:
        worker.start()
    ready.wait()
    for _ in sys.stdin:
        print(sum(worker.is_alive() for worker in workers), flush=True)
    must_end.set()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * WORKERS
    print("done")


if __name__ == "__main__":
    main()
