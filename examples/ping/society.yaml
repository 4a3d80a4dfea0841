# Round trips within a node and between two, and a mesh that keeps in step.
#
#   go run ./cmd/node up examples/ping/society.yaml --for 5s
society: ping
nodes:
  - name: a
    aspects:
      - {type: statistics}
    agents:
      - {name: pinger, kind: ping, params: {Targets: [near, far], Delay: 10ms}}
      - {name: near, kind: echo}
      - {name: mesh-a, kind: mesh, params: &mesh {Targets: [mesh-a, mesh-b, mesh-c], Delay: 5ms}}
  - name: b
    agents:
      - {name: far, kind: echo}
      - {name: mesh-b, kind: mesh, params: *mesh}
  - name: c
    agents:
      - {name: mesh-c, kind: mesh, params: *mesh}
