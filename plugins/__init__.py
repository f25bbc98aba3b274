"""The pooling operators as CUDA kernels, for TensorRT and for torch."""
