apiVersion: apps/v1
kind: Deployment
metadata:
  name: parlance-replicas
spec:
  # It has no `replicas`, since each apply would then undo the autoscaler's choice.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  # Each new pod downloads its models.
  progressDeadlineSeconds: 1800
  selector:
    matchLabels:
      app.kubernetes.io/component: replica
  template:
    metadata:
      labels:
        app.kubernetes.io/component: replica
    spec:
      containers:
        - name: parlance
          envFrom:
            - configMapRef: { name: parlance }
            # AWS_* credentials that may only read, since whoever writes to the bucket decides which keys work.
            - secretRef: { name: parlance-replicas }
          env:
            - name: PARLANCE_FOLLOW
              value: $(BUCKET_URL)
          # The autoscaler measures against the request.
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { cpu: "2", memory: 4Gi }
      volumes:
        - name: data
          emptyDir: {}
        - name: models
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: parlance-replicas
spec:
  selector:
    app.kubernetes.io/component: replica
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: parlance-replicas
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: replica
