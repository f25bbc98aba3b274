# The shipped model. DRAWNNET_DATA is the folder that holds the data sets: see docs/training.md.
out: runs/small
terms: >-
  Non-commercial use only, with credit, and shared alike: trained on FC_A (CC BY-NC-SA 3.0),
  and on FC_B and FA layouts, which state no terms.
sources:
  - &fc_a
    path: $DRAWNNET_DATA/fc_a/train.json
    notation: flowchart
    hold_out: 40
    weight: 5
    photograph: 0.2
    flip: [0, 0]  # a mirrored parallelogram is how some people draw a rectangle
    name: FC_A
    credit: Awal, Feng, Mouchère and Viard-Gaudin 2011; COCO form by Schäfer, Keuper and Stuckenschmidt 2021
    terms: CC BY-NC-SA 3.0
  - path: $DRAWNNET_DATA/fc_b/train.json
    notation: flowchart
    weight: 12
    photograph: 0.2
    flip: [0, 0]
    name: FC_B
    credit: Bresler, Průša and Hlaváč; COCO form by Schäfer, Keuper and Stuckenschmidt 2021
    terms: none stated
  - &hdbpmn
    format: hdbpmn
    path: $DRAWNNET_DATA/hdbpmn
    weight: 32
    flip: [0.3, 0.4]
    name: hdBPMN
    credit: Schäfer, van der Aa, Leopold and Stuckenschmidt
    terms: CC BY 4.0
  - {format: synthetic, notation: flowchart, weight: 17, photograph: 0.75, flip: [0, 0]}
  - {format: synthetic, notation: automaton, weight: 6, photograph: 0.6, flip: [0.05, 0]}
  - {format: synthetic, notation: bpmn, weight: 7, photograph: 0.8, flip: [0.1, 0.1]}
  - {format: redrawn, notation: flowchart, weight: 19, photograph: 0.15, flip: [0, 0]}
  - {format: no_diagram, weight: 2, photograph: 0.5, flip: [0, 0]}
material:
  strokes: *fc_a
  paper: *hdbpmn
  automata:
    path: $DRAWNNET_DATA/fa_layouts
    name: FA layouts
    credit: Bresler et al. 2014, through diagram-parsing/mllm-diagram-recognition
    terms: none stated
first_look: 400
parts: [detector]
steps: 1000000
minutes: 90
batches_per_step: 6
learning_rate: 0.0022
decay_share: 0.8
average: 0.996
