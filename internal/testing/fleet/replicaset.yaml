apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: $app-$hash
  namespace: $namespace
  labels:
    app: $app
    rollouts-pod-template-hash: $hash
  annotations:
    rollout.argoproj.io/revision: "$revision"
    rollout.argoproj.io/desired-replicas: "$replicas"
  ownerReferences:
  - {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: $app, uid: $uid, controller: true}
status:
  replicas: $pods
  readyReplicas: $pods
  availableReplicas: $pods
spec:
  replicas: $pods
  selector:
    matchLabels:
      app: $app
      rollouts-pod-template-hash: $hash
