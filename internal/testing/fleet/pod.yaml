  template:
    metadata:
      labels:
        app: $app$hashLabel
    spec:
      containers:
      - name: app
        image: registry.example.com/$app:v$revision
        ports:
        - containerPort: 8080
        env:
        - name: LOG_LEVEL
          value: info
        readinessProbe:
          httpGet:
            path: /ready
            port: 8080
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
          limits:
            memory: 256Mi
