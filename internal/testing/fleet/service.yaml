apiVersion: v1
kind: Service
metadata:
  name: $app-$role
  namespace: $namespace
spec:
  selector:
    app: $app
  ports:
  - name: http
    port: 80
    targetPort: 8080
