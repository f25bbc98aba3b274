# Only hdBPMN and procedural strokes, from scratch: the recipe for weights that a commercial app may ship.
out: runs/commercial
terms: "Any use, with credit: trained on hdBPMN (CC BY 4.0) and procedural drawings."
sources:
  - &hdbpmn
    format: hdbpmn
    path: $DRAWNNET_DATA/hdbpmn
    weight: 28
    flip: [0.3, 0.4]
    name: hdBPMN
    credit: Schäfer, van der Aa, Leopold and Stuckenschmidt
    terms: CC BY 4.0
  - {format: synthetic, notation: flowchart, weight: 48, photograph: 0.65, flip: [0, 0]}
  - {format: synthetic, notation: automaton, weight: 13, photograph: 0.6, flip: [0.05, 0]}
  - {format: synthetic, notation: bpmn, weight: 7, photograph: 0.8, flip: [0.1, 0.1]}
  - {format: no_diagram, weight: 4, photograph: 0.5, flip: [0, 0]}
material:
  paper: *hdbpmn
steps: 1000000
minutes: 120
batches_per_step: 6
crops_per_page: 64
learning_rate: 0.0025
decay_share: 0.8
