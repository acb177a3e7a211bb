"""Speed and memory, measured beside RL Zoo: python -m benchmarks.run"""
