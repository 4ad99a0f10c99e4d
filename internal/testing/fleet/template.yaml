apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-share
  namespace: $namespace
spec:
  args:
  - name: service
  metrics:
  - name: error-share
    interval: 30s
    count: 4
    successCondition: result[0] < 0.01
    provider:
      prometheus:
        address: http://127.0.0.1:9090
        query: error_share{service="{{args.service}}"}
