apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: $app
  namespace: $namespace
spec:
  ingressClassName: nginx
  rules:
  - host: $app.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: $app-stable
            port:
              number: 80
