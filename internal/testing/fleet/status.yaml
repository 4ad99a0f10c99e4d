status:
  phase: Healthy
  observedGeneration: "1"
  currentPodHash: $hash
  stableRS: $hash
  currentStepIndex: 5
  selector: app=$app
  replicas: $replicas
  updatedReplicas: $replicas
  readyReplicas: $replicas
  availableReplicas: $replicas
  HPAReplicas: $replicas
  canary:
    weights:
      canary: {weight: 0, serviceName: $app-canary, podTemplateHash: $hash}
      stable: {weight: 100, serviceName: $app-stable, podTemplateHash: $hash}
  conditions:
  - type: Paused
    status: "False"
    reason: RolloutPaused
    message: Rollout is paused
    lastTransitionTime: "2026-01-01T00:00:00Z"
    lastUpdateTime: "2026-01-01T00:00:00Z"
  - type: Completed
    status: "True"
    reason: RolloutCompleted
    message: RolloutCompleted
    lastTransitionTime: "2026-01-01T00:00:00Z"
    lastUpdateTime: "2026-01-01T00:00:00Z"
  - type: Healthy
    status: "True"
    reason: RolloutHealthy
    message: Rollout is healthy
    lastTransitionTime: "2026-01-01T00:00:00Z"
    lastUpdateTime: "2026-01-01T00:00:00Z"
  - type: Progressing
    status: "True"
    reason: NewReplicaSetAvailable
    message: ReplicaSet "$app-$hash" has successfully progressed.
    lastTransitionTime: "2026-01-01T00:00:00Z"
    lastUpdateTime: "2026-01-01T00:00:00Z"
  - type: Available
    status: "True"
    reason: AvailableReason
    message: Rollout has minimum availability
    lastTransitionTime: "2026-01-01T00:00:00Z"
    lastUpdateTime: "2026-01-01T00:00:00Z"
