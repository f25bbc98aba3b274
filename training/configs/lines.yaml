# The shipped line finder, which cuts a label into lines for any reader. It uses the reader's data.
extends: reader
task: lines
out: runs/lines
terms: "Research use only: trained on CROHME (research only), FC_A (CC BY-NC-SA 3.0) and ImadocSen-OnDB (no terms stated)."
pretrained: null
parts: [lines]
weights: [60, 4, 3, 20, 13]
minutes: 8
batch_size: 64
optimizer: muon
learning_rate: 0.004
average: 0.99
