apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: $app
  namespace: $namespace
spec:
  replicas: $replicas
  selector:
    matchLabels:
      app: $app
$pod
  strategy:
    canary:
      stableService: $app-stable
      canaryService: $app-canary
      trafficRouting:
        nginx:
          stableIngress: $app
      steps:
      - setWeight: 10
      - pause:
          duration: 5m
      - analysis:
          templates:
          - templateName: error-share$scope
          args:
          - name: service
            value: $app-canary
      - setWeight: 50
      - pause: {}
