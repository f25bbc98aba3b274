# The third stage of the shipped model: `init` is the second stage's result.
extends: small
out: runs/inspector
init: runs/refiner/model.pth
parts: [inspector]
crops_per_page: 26
minutes: 70
batches_per_step: 3
learning_rate: 0.004
weight_decay: 0.04
weights: [11, 20, 4, 14, 2, 0.5, 48, 0.5]
