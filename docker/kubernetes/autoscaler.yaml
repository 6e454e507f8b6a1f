apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: parlance-replicas
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: parlance-replicas
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
  behavior:
    # A pod that goes takes its downloaded models with it.
    scaleDown:
      stabilizationWindowSeconds: 600
