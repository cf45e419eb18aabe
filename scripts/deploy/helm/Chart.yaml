apiVersion: v2
name: rdmabench
description: Finds the slow node, NIC or link of a cluster's RDMA and GPUDirect fabric
type: application
version: 0.2.0
appVersion: 0.2.0
