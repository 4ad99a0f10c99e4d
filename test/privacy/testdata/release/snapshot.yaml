apiVersion: preroll.dev/v1
coverage:
- unknown: that namespace was not read
- kind: Namespace
- group: apisix.apache.org
  kind: ApisixRoute
- group: appmesh.k8s.aws
  kind: VirtualNode
- group: appmesh.k8s.aws
  kind: VirtualRouter
- group: appmesh.k8s.aws
  kind: VirtualService
- group: apps.kruise.io
  kind: CloneSet
- group: argoproj.io
  kind: Application
- group: argoproj.io
  kind: ClusterAnalysisTemplate
- group: core.oam.dev
  kind: AppRollout
- group: core.oam.dev
  kind: ApplicationRevision
- group: gateway.networking.k8s.io
  kind: GRPCRoute
- group: gateway.networking.k8s.io
  kind: HTTPRoute
- group: gateway.networking.k8s.io
  kind: TCPRoute
- group: gateway.networking.k8s.io
  kind: TLSRoute
- group: getambassador.io
  kind: Mapping
- group: keda.sh
  kind: ScaledObject
- group: kulta.io
  kind: Rollout
- group: networking.istio.io
  kind: DestinationRule
- group: networking.istio.io
  kind: VirtualService
- group: preroll.dev
  kind: Policy
- group: split.smi-spec.io
  kind: TrafficSplit
- group: standard.oam.dev
  kind: Rollout
- group: traefik.containo.us
  kind: TraefikService
- group: traefik.io
  kind: TraefikService
- namespace: shop
kind: Snapshot
kinds:
- Rollout.argoproj.io
- Service
- Deployment.apps
- ReplicaSet.apps
- PodTemplate
- AnalysisTemplate.argoproj.io
- ClusterAnalysisTemplate.argoproj.io
- Ingress.networking.k8s.io
- VirtualService.networking.istio.io
- DestinationRule.networking.istio.io
- TrafficSplit.split.smi-spec.io
- TraefikService.traefik.containo.us
- TraefikService.traefik.io
- Mapping.getambassador.io
- ApisixRoute.apisix.apache.org
- VirtualService.appmesh.k8s.aws
- VirtualRouter.appmesh.k8s.aws
- VirtualNode.appmesh.k8s.aws
- HTTPRoute.gateway.networking.k8s.io
- GRPCRoute.gateway.networking.k8s.io
- TCPRoute.gateway.networking.k8s.io
- TLSRoute.gateway.networking.k8s.io
- Rollout.kulta.io
- AppRollout.core.oam.dev
- Rollout.standard.oam.dev
- ApplicationRevision.core.oam.dev
- ControllerRevision.apps
- StatefulSet.apps
- CloneSet.apps.kruise.io
- ResourceQuota
- LimitRange
- Namespace
- ConfigMap
- ServiceAccount
- PersistentVolumeClaim
- PodDisruptionBudget.policy
- Policy.preroll.dev
- Application.argoproj.io
- HorizontalPodAutoscaler.autoscaling
- ScaledObject.keda.sh
objects: 6
salt: KNDMXWBRXRFSE365XQXBBMOZG3
takenAt: "2026-12-29T15:35:31Z"
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{}}'
  creationTimestamp: "2026-12-29T15:35:30Z"
  generation: 1
  managedFields:
  - apiVersion: argoproj.io/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:kubectl.kubernetes.io/last-applied-configuration: {}
      f:spec:
        .: {}
        f:args: {}
        f:metrics: {}
    manager: kubectl-client-side-apply
    operation: Update
    time: "2026-12-29T15:35:30Z"
  name: success-rate
  namespace: shop
  resourceVersion: "214"
  uid: 1bbb4c4b-3fdd-4682-988e-1ddb7e06a57e
spec:
  args:
  - name: service
  metrics:
  - count: 5
    interval: 1m
    name: success-rate
    provider:
      prometheus:
        address: http://prometheus.monitoring:9090
        query: |
          sum(rate(http_requests_total{service="{{args.service}}", code!~"5.."}[2m]))
          / sum(rate(http_requests_total{service="{{args.service}}"}[2m]))
    successCondition: result[0] >= 0.99
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{}}'
  creationTimestamp: "2026-12-29T15:35:30Z"
  generation: 1
  managedFields:
  - apiVersion: networking.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:kubectl.kubernetes.io/last-applied-configuration: {}
      f:spec:
        f:ingressClassName: {}
        f:rules: {}
    manager: kubectl-client-side-apply
    operation: Update
    time: "2026-12-29T15:35:30Z"
  name: cart
  namespace: shop
  resourceVersion: "219"
  uid: b2abcb1a-5278-4498-9589-446411520b8e
spec:
  ingressClassName: nginx
  rules:
  - host: cart.shop.example
    http:
      paths:
      - backend:
          service:
            name: cart
            port:
              number: 80
        path: /
        pathType: Prefix
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-29T15:35:27Z"
  labels:
    kubernetes.io/metadata.name: shop
  name: shop
  resourceVersion: "212"
  uid: e1efc0f9-82b6-40cb-9140-eb9494547325
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"replicas":10}}'
  creationTimestamp: "2026-12-29T15:35:29Z"
  generation: 1
  managedFields:
  - apiVersion: argoproj.io/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:kubectl.kubernetes.io/last-applied-configuration: {}
      f:spec:
        .: {}
        f:replicas: {}
        f:selector: {}
        f:strategy:
          .: {}
          f:canary:
            .: {}
            f:canaryService: {}
            f:stableService: {}
            f:steps: {}
            f:trafficRouting:
              .: {}
              f:nginx:
                .: {}
                f:stableIngress: {}
        f:template:
          .: {}
          f:metadata:
            .: {}
            f:labels:
              .: {}
              f:app: {}
          f:spec:
            .: {}
            f:containers:
              .: {}
              k:{"name":"cart"}:
                .: {}
                f:args: {}
                f:env:
                  .: {}
                  k:{"name":"PASS"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                f:image: {}
                f:name: {}
                f:ports:
                  .: {}
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
                    f:protocol: {}
                f:readinessProbe:
                  .: {}
                  f:httpGet:
                    .: {}
                    f:path: {}
                    f:port: {}
                f:resources:
                  .: {}
                  f:requests:
                    .: {}
                    f:cpu: {}
                    f:memory: {}
    manager: kubectl-client-side-apply
    operation: Update
    time: "2026-12-29T15:35:29Z"
  name: cart
  namespace: shop
  resourceVersion: "213"
  uid: da2fb8ea-f798-4c44-a964-5f002e0d0ac1
spec:
  replicas: 10
  selector:
    matchLabels:
      app: cart
  strategy:
    canary:
      canaryService: cart-canary
      stableService: cart
      steps:
      - setWeight: 10
      - pause:
          duration: 10m
      - analysis:
          args:
          - name: service
            value: cart-canary
          templates:
          - templateName: success-rate
      - setWeight: 50
      - pause: {}
      trafficRouting:
        nginx:
          stableIngress: cart
  template:
    metadata:
      labels:
        app: cart
    spec:
      containers:
      - args:
        - --verbose
        env:
        - name: PASS
          value: masked:b904e984ac3d28db44a151571517a665
        image: registry.example/shop/cart:1.4.0
        name: cart
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /ready
            port: http
        resources:
          requests:
            cpu: 250m
            memory: 256Mi
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{}}'
  creationTimestamp: "2026-12-29T15:35:30Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:kubectl.kubernetes.io/last-applied-configuration: {}
      f:spec:
        f:internalTrafficPolicy: {}
        f:ports:
          .: {}
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:port: {}
            f:protocol: {}
            f:targetPort: {}
        f:selector: {}
        f:sessionAffinity: {}
        f:type: {}
    manager: kubectl-client-side-apply
    operation: Update
    time: "2026-12-29T15:35:30Z"
  name: cart
  namespace: shop
  resourceVersion: "216"
  uid: b3549751-395b-4ff9-8a70-05e778d6252a
spec:
  clusterIP: 10.0.230.158
  clusterIPs:
  - 10.0.230.158
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - port: 80
    protocol: TCP
    targetPort: http
  selector:
    app: cart
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{}}'
  creationTimestamp: "2026-12-29T15:35:30Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:kubectl.kubernetes.io/last-applied-configuration: {}
      f:spec:
        f:internalTrafficPolicy: {}
        f:ports:
          .: {}
          k:{"port":80,"protocol":"TCP"}:
            .: {}
            f:port: {}
            f:protocol: {}
            f:targetPort: {}
        f:selector: {}
        f:sessionAffinity: {}
        f:type: {}
    manager: kubectl-client-side-apply
    operation: Update
    time: "2026-12-29T15:35:30Z"
  name: cart-canary
  namespace: shop
  resourceVersion: "218"
  uid: 14b53cae-c998-40e2-9652-d31977bcdce8
spec:
  clusterIP: 10.0.173.27
  clusterIPs:
  - 10.0.173.27
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - port: 80
    protocol: TCP
    targetPort: http
  selector:
    app: cart
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
