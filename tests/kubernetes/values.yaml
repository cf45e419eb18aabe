# Every value that adds something to a pod, with text that YAML, Kubernetes or a shell could misread.
tolerations:
  - {key: example.com/suspect, operator: Exists, effect: NoSchedule}
nodeSelector: {example.com/rdma: true}
rdma: {resources: [example.com/rail0, example.com/rail1]}
gpu: {resource: nvidia.com/gpu, count: 2}
runtimeClassName: nvidia
env: [{name: NOTE, value: "it's: \"a\" #1"}, {name: COUNT, value: 8}]
networks: [rail0, other/rail1]
rails: [eth0, rxe1]
token: {secretName: my-token, key: word}
mofed: {wait: true}
server: {port: 19000, resources: {limits: {memory: 1Gi}}}
results: {keepSweeps: 1}
nightly: {enabled: true, timeZone: Etc/UTC}
fleet:
  wait: 0
  args: [--pairs, "node1:node2", --timeout, 120, --label, "it's: \"$(HOME)\" #1"]
scenario: |
  // {{ not a template }}
  {"run": {"repetitions": 1, "warmup": 0, "duration": "50ms"}, "matrix": {"size": "4KiB", "tx_depth": 8}}
