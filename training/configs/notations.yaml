# The built-in notations. A model carries a copy of those it was trained on.
- name: flowchart
  node_size: [42, 100]
  self_loops: false
  nodes:
    - {name: terminator, shape: stadium}
    - {name: process}
    - {name: decision, shape: diamond}
    - {name: data, shape: parallelogram}
    - {name: connection, shape: circle}
    - {name: document, shape: document}
    - {name: database, shape: cylinder}
    - {name: subroutine, shape: subroutine}
  edges:
    - {name: arrow}

- name: automaton
  node_size: [30, 75]
  initial_arrows: true
  nodes:
    - {name: state, shape: circle}
    - {name: final_state, shape: double_circle}
  edges:
    - {name: arrow}

- name: bpmn
  node_size: [30, 50]
  self_loops: false
  triggers: [none, message, timer, terminate]
  nodes:
    - {name: task, shape: rounded}
    - {name: subprocess, shape: rounded}
    - {name: start_event, shape: circle, label_outside: true, has_trigger: true}
    - {name: intermediate_event, shape: double_circle, label_outside: true, has_trigger: true}
    - {name: end_event, shape: circle, label_outside: true, has_trigger: true}
    - {name: exclusive_gateway, shape: diamond, label_outside: true}
    - {name: parallel_gateway, shape: diamond, label_outside: true}
    - {name: inclusive_gateway, shape: diamond, label_outside: true}
    - {name: event_gateway, shape: diamond, label_outside: true}
    - {name: data_object, shape: note, label_outside: true}
    - {name: data_store, shape: cylinder, label_outside: true}
    - {name: pool, container: true}
    - {name: lane, container: true}
    - {name: annotation}
  edges:
    - {name: sequence_flow, never_joins: [pool, lane, data_object, data_store, annotation]}
    - name: message_flow
      never_joins: [lane, data_object, data_store, annotation, exclusive_gateway, parallel_gateway,
                    inclusive_gateway, event_gateway]
    - {name: data_association, never_joins: [pool, lane, annotation], always_joins: [data_object, data_store]}
    - {name: association, never_joins: [lane], always_joins: [annotation]}
