# The second stage of the shipped model: `init` is the first stage's result.
extends: small
out: runs/refiner
init: runs/small/model.pth
parts: [refiner]
crops_per_page: 64
minutes: 30
batches_per_step: 3
learning_rate: 0.005
weight_decay: 0.03
weights: [8, 24, 11, 20, 4, 2, 30, 1]  # only exact boxes teach the sides
