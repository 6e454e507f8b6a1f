# Unlike a Deployment, a StatefulSet never starts a pod while the one before may still be writing.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: parlance-primary
spec:
  # A bucket has one writer. A second primary would refuse every change.
  replicas: 1
  # Otherwise a pod that never gets ready blocks the update that would mend it.
  podManagementPolicy: Parallel
  serviceName: parlance-primary
  selector:
    matchLabels:
      app.kubernetes.io/component: primary
  template:
    metadata:
      labels:
        app.kubernetes.io/component: primary
    spec:
      containers:
        - name: parlance
          envFrom:
            - configMapRef: { name: parlance }
            # PARLANCE_API_KEY, and the AWS_* credentials that may write to the bucket.
            - secretRef: { name: parlance-primary }
          env:
            - name: PARLANCE_PUBLISH_TO
              value: $(BUCKET_URL)
          # The server takes its number of threads and its memory from the limits.
          resources:
            limits: { cpu: "4", memory: 8Gi }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
    - metadata:
        name: models
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: parlance-primary
spec:
  selector:
    app.kubernetes.io/component: primary
  ports:
    - { name: http, port: 8080, targetPort: http }
