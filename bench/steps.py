"""The two GPT-2 training steps. bench/programs/train.py knows them by their names."""

from turns import Workload

LAUNCH_BOUND = Workload("A launch-bound GPT-2 step", "launch-bound", 1, 1, "ms", 1e6)
GPU_BOUND = Workload("A GPU-bound GPT-2 step", "gpu-bound", 1, 3, "ms", 1e6)
