"""Recognise a frame that pycuda holds on the GPU. CuPy arrays and torch tensors work as they are.

python examples/pycuda_frames.py board.jpg
"""

import sys

import cv2
from pycuda import driver, gpuarray

from runtime import Recognizer

driver.init()
# DrawnNet works on the device's primary context; `pycuda.autoinit` would make another.
context = driver.Device(0).retain_primary_context()
context.push()
try:
    frame = gpuarray.to_gpu(cv2.imread(sys.argv[1]))
    print(Recognizer(device="cuda")(frame).export("mermaid"))
finally:
    context.pop()
