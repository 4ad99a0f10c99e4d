apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: cart
  namespace: shop
spec:
  replicas: 10
  selector:
    matchLabels:
      app: cart
  template:
    metadata:
      labels:
        app: cart
    spec:
      containers:
      - name: cart
        image: registry.example/shop/cart:1.4.0
        args: [--verbose]
        env:
        - name: PASS
          value: first
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /ready
            port: http
        resources:
          requests:
            cpu: 250m
            memory: 256Mi
  strategy:
    canary:
      stableService: cart
      canaryService: cart-canary
      trafficRouting:
        nginx:
          stableIngress: cart
      steps:
      - setWeight: 10
      - pause:
          duration: 10m
      - analysis:
          templates:
          - templateName: success-rate
          args:
          - name: service
            value: cart-canary
      - setWeight: 50
      - pause: {}
